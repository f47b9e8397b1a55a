# The linter, the Thrift compiler that wrote thriftgen, and an emulator for arm64.
conda_env go-tools golangci-lint=2.12 thrift-compiler=0.22.0
if ! command -v qemu-aarch64 >/dev/null; then
	apt-get update -qq
	DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends qemu-user >/dev/null
fi
