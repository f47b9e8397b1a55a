//go:build unix

package main

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net/http/httptest"
	"regexp"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/health/grpc_health_v1"

	"github.com/chevron/chevron/arrowbridge/flight"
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

func TestServeWithTLSAndATokenUntilASignal(t *testing.T) {
	donor := httptest.NewTLSServer(nil) // of a certificate for loopback
	donor.Close()
	key, err := x509.MarshalPKCS8PrivateKey(donor.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	pemFile := func(kind string, der []byte) string {
		return tempFile(t, "file.pem", string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})))
	}
	cmd := command(t, "serve", "../../testdata", "--listen", "127.0.0.1:0", "--token-file", tempFile(t, "token", "\ufeffsesame\r\n"),
		"--tls-cert", pemFile("CERTIFICATE", donor.Certificate().Raw), "--tls-key", pemFile("PRIVATE KEY", key))
	pipe, err := cmd.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	log := bufio.NewReader(pipe)
	line, err := log.ReadString('\n')
	require.NoError(t, err)
	address := regexp.MustCompile(`address=(\S+)`).FindStringSubmatch(line)
	require.NotNil(t, address, line)

	trust := &tls.Config{RootCAs: x509.NewCertPool(), MinVersion: tls.VersionTLS12}
	trust.RootCAs.AddCert(donor.Certificate())
	conn, err := grpc.NewClient(address[1], grpc.WithTransportCredentials(credentials.NewTLS(trust)))
	require.NoError(t, err)
	check, err := grpc_health_v1.NewHealthClient(conn).Check(t.Context(), &grpc_health_v1.HealthCheckRequest{})
	require.NoError(t, err)
	require.Equal(t, grpc_health_v1.HealthCheckResponse_SERVING, check.GetStatus())
	require.NoError(t, conn.Close())

	client, err := flight.Dial("grpc+tls://"+address[1], flight.ClientOptions{Token: "sesame", TLS: trust})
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
	require.NotContains(t, line+string(rest), "sesame")
}
