package remote_test

import (
	"crypto/tls"
	"crypto/x509"
	"io"
	"log"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chevron/chevron/internal/io/remote"
	"github.com/chevron/chevron/internal/testing/testserver"
	"github.com/chevron/chevron/reader/storage"
)

func TestHTTP2IsTakenAndCertificatesAreChecked(t *testing.T) {
	web := testserver.NewUnstartedWeb(t)
	web.EnableHTTP2, web.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	web.StartTLS()
	web.Always(func(w http.ResponseWriter, r *http.Request, proper http.Handler) {
		assert.Equal(t, 2, r.ProtoMajor)
		proper.ServeHTTP(w, r)
	})
	file := storage.Entry{Name: web.Put("f", make([]byte, 1<<20))}

	_, err := storage.Default().Open(t.Context(), file)
	require.ErrorContains(t, err, "certificate")
	assert.NotContains(t, err.Error(), "attempts")

	transport := remote.NewTransport()
	defer transport.CloseIdleConnections()
	transport.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool()}
	transport.TLSClientConfig.RootCAs.AddCert(web.Certificate())
	o, err := storage.HTTP(storage.HTTPOptions{Client: &http.Client{Transport: transport}}).Open(t.Context(), file)
	require.NoError(t, err)
	web.Next(testserver.Halfway(testserver.Reset))
	require.NoError(t, o.ReadAt(t.Context(), make([]byte, 1000), 0))
	assert.EqualValues(t, 3, web.Requests.Load())
}
