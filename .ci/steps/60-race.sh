# The packages that start goroutines, or use those that do, and the Flight server.
packages=$(.ci/core-packages '/internal/(exec|io)/')
.ci/test-again -race -buildmode=default $packages ./arrowbridge/flight
# The writer, on the test that compresses pages in the background.
go test -vet=off -race -buildmode=default -run Bounded ./internal/write
.ci/test-again -race -buildmode=default -run MovingStack ./kernels
