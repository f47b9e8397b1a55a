# golangci-lint caches findings with the paths of the checkout that they came from. Replayed in another
# checkout, they escape the exclusions, which are decided by reading those paths. So each run has its own cache.
GOLANGCI_LINT_CACHE=$(mktemp -d)
export GOLANGCI_LINT_CACHE
trap 'rm -rf "$GOLANGCI_LINT_CACHE"' EXIT
PATH=$CHEVRON_TOOLS/go-tools/bin:$CHEVRON_TOOLS/python/bin:$PATH make lint
