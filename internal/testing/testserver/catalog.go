package testserver

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// SeaweedFSCatalog starts an S3 server with the buckets "lake" and "warehouse", and the Iceberg REST catalog of
// the tables in the second, which needs no signing in.
func SeaweedFSCatalog(program, dir string) (s3 *Process, catalogURL string, err error) {
	identities := filepath.Join(dir, "s3.json")
	text := fmt.Sprintf(`{"identities": [{"name": "test", "credentials": [{"accessKey": %q, "secretKey": %q}], "actions": ["Admin"]},
		{"name": "anonymous", "actions": ["Admin"]}]}`, Account, Secret)
	if err := os.WriteFile(identities, []byte(text), 0o600); err != nil {
		return nil, "", err
	}
	s3, err = start(program, dir, nil,
		[]string{"-s3.port", "-s3.port.grpc", "-master.port", "-master.port.grpc", "-volume.port", "-volume.port.grpc", "-filer.port", "-filer.port.grpc", "-s3.port.iceberg"},
		"server", "-dir="+dir, "-ip=127.0.0.1", "-master.telemetry=false", "-master.volumeSizeLimitMB=1024", "-volume.max=20",
		"-volume.minFreeSpace=0", "-s3", "-s3.config="+identities,
		"-s3.localSocket="+filepath.Join(dir, "s3.sock"), "-filer.localSocket="+filepath.Join(dir, "filer.sock"))
	if err != nil {
		return nil, "", err
	}
	catalogURL = "http://127.0.0.1:" + s3.command.Args[len(s3.command.Args)-1]
	for _, request := range [][3]string{
		{http.MethodGet, catalogURL + "/v1/config"}, {http.MethodPut, s3.URL + "/lake"}, {http.MethodPut, s3.URL + "/buckets", `{"name": "warehouse"}`},
	} {
		if err := insist(request[0], request[1], request[2]); err != nil {
			s3.Stop()
			return nil, "", err
		}
	}
	return s3, catalogURL, nil
}

// insist sends a request until it succeeds.
func insist(method, url, body string) error {
	_, err := backoff.Retry(context.Background(), func() (any, error) {
		request, err := http.NewRequestWithContext(context.Background(), method, url, strings.NewReader(body))
		if err != nil {
			return nil, backoff.Permanent(err)
		}
		request.Header.Set("Content-Type", "application/json")
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return nil, err
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return nil, fmt.Errorf("%s %s: %s", method, url, response.Status)
		}
		return nil, nil
	}, backoff.WithBackOff(backoff.NewConstantBackOff(100*time.Millisecond)), backoff.WithMaxElapsedTime(time.Minute))
	return err
}
