# The packages that import kernels, with its assembly off.
packages=$(.ci/core-packages '/chevron/kernels\b')
TAGS=purego .ci/test-again $packages
