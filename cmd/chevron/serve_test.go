//go:build unix

package main

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/health/grpc_health_v1"

	"github.com/chevron/chevron/arrowbridge/flight"
	"github.com/chevron/chevron/internal/testing/testfile"
)

func TestServeGuardsAddressesThatOthersCanReach(t *testing.T) {
	for _, c := range []struct {
		flags   serveFlags
		allowed bool
	}{
		{serveFlags{listen: "127.0.0.1:0"}, true},
		{serveFlags{listen: "[::1]:0"}, true},
		{serveFlags{listen: ":0"}, false},
		{serveFlags{listen: "0.0.0.0:0", tokenFile: "t"}, false},
		{serveFlags{listen: "0.0.0.0:0", certFile: "c"}, false},
		{serveFlags{listen: "0.0.0.0:0", certFile: "c", tokenFile: "t"}, true},
		{serveFlags{listen: ":0", insecure: true}, true},
		{serveFlags{listen: "8815"}, false},
	} {
		_, err := c.flags.address()
		require.Equal(t, c.allowed, err == nil, "%+v", c.flags)
	}
}

// startServer returns the address that a server has chosen, and its log.
func startServer(t *testing.T, cmd *exec.Cmd) (address string, log io.Reader) {
	t.Helper()
	pipe, err := cmd.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	rest := bufio.NewReader(pipe)
	line, err := rest.ReadString('\n')
	require.NoError(t, err)
	match := regexp.MustCompile(`address=(\S+)`).FindStringSubmatch(line)
	require.NotNil(t, match, line)
	return match[1], io.MultiReader(strings.NewReader(line), rest)
}

func TestServeManyFilesWithFewDescriptors(t *testing.T) {
	const files, clients = 500, 6
	dir, data := t.TempDir(), testfile.File{Columns: []testfile.Column{testfile.Int64("id").With(1, 2)}}.Bytes()
	for i := range files {
		folder := filepath.Join(dir, "t", fmt.Sprint("day=", i/10), "shop=1")
		require.NoError(t, os.MkdirAll(folder, 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(folder, fmt.Sprint(i)), data, 0o600))
	}
	for _, limit := range []string{"64", "1024"} {
		plain := command(t)
		cmd := exec.CommandContext(t.Context(), "sh", "-c", "ulimit -n "+limit+` && exec "$0" serve "$1" --listen 127.0.0.1:0`, plain.Path, dir)
		cmd.Env = plain.Env
		address, _ := startServer(t, cmd)
		var reading sync.WaitGroup
		for range clients {
			client, err := flight.Dial("grpc://"+address, flight.ClientOptions{})
			require.NoError(t, err)
			reading.Go(func() {
				defer client.Close()
				stream, err := client.Scan(t.Context(), flight.Request{Path: "t"})
				if assert.NoError(t, err, limit) {
					defer stream.Release()
					rows, err := testfile.ReadAll(stream)
					assert.NoError(t, err, limit)
					assert.Equal(t, 2*files, len(rows))
				}
			})
		}
		reading.Wait()
		require.NoError(t, cmd.Process.Signal(syscall.SIGTERM))
		require.NoError(t, cmd.Wait())
	}
}

func TestServeWithTLSAndATokenUntilASignal(t *testing.T) {
	donor := httptest.NewTLSServer(nil) // of a certificate for loopback
	donor.Close()
	key, err := x509.MarshalPKCS8PrivateKey(donor.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	pemFile := func(kind string, der []byte) string {
		return tempFile(t, "file.pem", "\ufeff"+string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})))
	}
	fromPowerShell, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("sesame\r\n")
	require.NoError(t, err)
	cmd := command(t, "serve", "../../testdata", "--listen", "127.0.0.1:0", "--token-file", tempFile(t, "token", fromPowerShell),
		"--tls-cert", pemFile("CERTIFICATE", donor.Certificate().Raw), "--tls-key", pemFile("PRIVATE KEY", key))
	address, log := startServer(t, cmd)

	trust := &tls.Config{RootCAs: x509.NewCertPool(), MinVersion: tls.VersionTLS12}
	trust.RootCAs.AddCert(donor.Certificate())
	conn, err := grpc.NewClient(address, grpc.WithTransportCredentials(credentials.NewTLS(trust)))
	require.NoError(t, err)
	check, err := grpc_health_v1.NewHealthClient(conn).Check(t.Context(), &grpc_health_v1.HealthCheckRequest{})
	require.NoError(t, err)
	require.Equal(t, grpc_health_v1.HealthCheckResponse_SERVING, check.GetStatus())
	require.NoError(t, conn.Close())

	client, err := flight.Dial("grpc+tls://"+address, flight.ClientOptions{Token: "sesame\r\n", TLS: trust})
	require.NoError(t, err)
	rows, err := client.Scan(t.Context(), flight.Request{Path: "trips.parquet"})
	require.NoError(t, err)
	require.NoError(t, cmd.Process.Signal(syscall.SIGTERM))
	var n int64
	for rows.Next() {
		n += rows.RecordBatch().NumRows()
	}
	require.NoError(t, rows.Err())
	require.EqualValues(t, 400, n)
	rows.Release()
	require.NoError(t, client.Close())

	rest, err := io.ReadAll(log)
	require.NoError(t, err)
	require.NoError(t, cmd.Wait())
	require.Contains(t, string(rest), "msg=DoGet path=trips.parquet code=OK")
	require.NotContains(t, string(rest), "sesame")
}
