# The packages that start goroutines, or use those that do.
packages=$(.ci/core-packages '/internal/(scan|fetch|remote)\b')
.ci/test-again -race -buildmode=default $packages
