package testserver

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// The credentials that the servers are given.
const (
	Account = "chevron"
	Secret  = "bm90IGEgc2VjcmV0" //nolint:gosec // base64, as Azurite needs, of "not a secret"
)

// Process is an object store running on loopback, with its telemetry off.
type Process struct {
	URL string

	command *exec.Cmd
	log     bytes.Buffer
}

// Stop ends the process.
func (p *Process) Stop() {
	_ = p.command.Process.Kill()
	_ = p.command.Wait()
}

// SeaweedFS starts an S3 server that keeps its data in dir.
func SeaweedFS(program, dir string) (*Process, error) {
	identities := filepath.Join(dir, "s3.json")
	text := fmt.Sprintf(`{"identities": [{"name": "test", "credentials": [{"accessKey": %q, "secretKey": %q}], "actions": ["Admin"]}]}`, Account, Secret)
	if err := os.WriteFile(identities, []byte(text), 0o600); err != nil {
		return nil, err
	}
	return start(program, dir, nil,
		[]string{"-s3.port", "-s3.port.grpc", "-master.port", "-master.port.grpc", "-volume.port", "-volume.port.grpc", "-filer.port", "-filer.port.grpc"},
		"server", "-dir="+dir, "-ip=127.0.0.1", "-master.telemetry=false", "-master.volumeSizeLimitMB=1024", "-volume.max=20",
		"-volume.minFreeSpace=0", "-s3", "-s3.config="+identities, "-s3.port.iceberg=0",
		"-s3.localSocket="+filepath.Join(dir, "s3.sock"), "-filer.localSocket="+filepath.Join(dir, "filer.sock"))
}

// FakeGCS starts fake-gcs-server.
func FakeGCS(program, dir string) (*Process, error) {
	return start(program, dir, nil, []string{"-port"}, "-host=127.0.0.1", "-scheme=http", "-backend=memory", "-log-level=error")
}

// Azurite starts azurite-blob.
func Azurite(program, dir string) (*Process, error) {
	return start(program, dir, []string{"AZURITE_ACCOUNTS=" + Account + ":" + Secret}, []string{"--blobPort"},
		"--blobHost", "127.0.0.1", "--disableTelemetry", "--inMemoryPersistence", "--skipApiVersionCheck", "--silent")
}

// start gives each port flag a free port, and waits until the first of them answers.
func start(program, dir string, env, portFlags []string, args ...string) (*Process, error) {
	ports, err := freePorts(len(portFlags))
	if err != nil {
		return nil, err
	}
	for i, flag := range portFlags {
		args = append(args, flag, ports[i])
	}
	p := &Process{URL: "http://127.0.0.1:" + ports[0], command: exec.Command(program, args...)} //nolint:gosec,noctx // Stop ends it
	p.command.Dir, p.command.Stdout, p.command.Stderr = dir, &p.log, &p.log
	p.command.Env = append(env, "PATH="+os.Getenv("PATH"), "HOME="+dir)
	if err := p.command.Start(); err != nil {
		return nil, err
	}
	_, err = backoff.Retry(context.Background(), func() (any, error) {
		response, err := http.Get(p.URL) //nolint:noctx // on loopback
		if err != nil {
			return nil, err
		}
		return nil, response.Body.Close()
	}, backoff.WithBackOff(backoff.NewConstantBackOff(100*time.Millisecond)), backoff.WithMaxElapsedTime(2*time.Minute))
	if err != nil {
		p.Stop()
		return nil, fmt.Errorf("%s did not start: %w\n%s", program, err, &p.log)
	}
	return p, nil
}

func freePorts(n int) (ports []string, err error) {
	for range n {
		listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer listener.Close() // held until all are chosen, so that they differ
		ports = append(ports, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	}
	return ports, nil
}
