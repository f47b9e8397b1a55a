# The linter, the Thrift compiler that wrote thriftgen, an emulator for arm64, and the API checker.
conda_env go-tools golangci-lint=2.12 thrift-compiler=0.22.0
if ! command -v qemu-aarch64 >/dev/null; then
	apt-get update -qq
	DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends qemu-user >/dev/null
fi
GOBIN="$CHEVRON_TOOLS/apidiff" go install golang.org/x/exp/cmd/apidiff@v0.0.0-20261121134650-e1094eeca1b5
