package s3_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/config"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chevron/chevron/internal/testing/testserver"
	"github.com/chevron/chevron/internal/testing/testserver/storetest"
	"github.com/chevron/chevron/reader/storage"
	"github.com/chevron/chevron/reader/storage/s3"
)

// connect configures a store as a user would, by the environment, so that it reaches only the endpoint.
func connect(t *testing.T, endpoint string) storage.Store {
	absent := filepath.Join(t.TempDir(), "absent")
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL_S3": endpoint, "AWS_ACCESS_KEY_ID": testserver.Account, "AWS_SECRET_ACCESS_KEY": testserver.Secret,
		"AWS_SESSION_TOKEN": "", "AWS_PROFILE": "", "AWS_REGION": "us-east-1", "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_CONFIG_FILE": absent, "AWS_SHARED_CREDENTIALS_FILE": absent,
	} {
		t.Setenv(name, value)
	}
	return s3.New(s3.Options{Retries: storage.Retries{Wait: time.Millisecond}})
}

func TestSeaweedFS(t *testing.T) {
	endpoint := storetest.Start(t, "CHEVRON_SEAWEEDFS", testserver.SeaweedFS)
	store := connect(t, endpoint)
	cfg, err := config.LoadDefaultConfig(t.Context())
	require.NoError(t, err)
	client := sdk.NewFromConfig(cfg, func(o *sdk.Options) { o.UsePathStyle = true })
	_, err = client.CreateBucket(t.Context(), &sdk.CreateBucketInput{Bucket: new("data")})
	require.NoError(t, err)
	b := storetest.Bucket{Store: store, URL: "s3://data/", Put: func(key string, data []byte) {
		_, err := client.PutObject(t.Context(), &sdk.PutObjectInput{Bucket: new("data"), Key: &key, Body: bytes.NewReader(data)})
		require.NoError(t, err)
	}}
	b.Check(t)

	var many []string
	for i := range 1010 { // more than a page
		many = append(many, fmt.Sprintf("many/%04d", i))
		b.Put(many[i], []byte("x"))
	}
	assert.Equal(t, many, b.Keys(t, "many/"))

	t.Setenv("AWS_SECRET_ACCESS_KEY", "mistyped")
	_, err = s3.New(s3.Options{}).Open(t.Context(), storage.Entry{Name: "s3://data/many/0000"})
	assert.ErrorIs(t, err, fs.ErrPermission)
	assert.ErrorContains(t, err, "SignatureDoesNotMatch")
}

func TestFaults(t *testing.T) {
	web := testserver.NewWeb(t)
	storetest.CheckFaults(t, connect(t, web.URL), web, "data/f", "s3://data/f")
}

func TestBucketIsFollowedToItsRegion(t *testing.T) {
	web := testserver.NewWeb(t)
	web.Put("data/f", []byte("x"))
	web.Always(func(w http.ResponseWriter, r *http.Request, proper http.Handler) {
		if strings.Contains(r.Header.Get("Authorization"), "/eu-north-1/") {
			proper.ServeHTTP(w, r)
			return
		}
		w.Header().Set("X-Amz-Bucket-Region", "eu-north-1")
		w.WriteHeader(http.StatusMovedPermanently)
	})
	store := connect(t, web.URL)
	for range 2 {
		_, err := store.Open(t.Context(), storage.Entry{Name: "s3://data/f"})
		require.NoError(t, err)
	}
	assert.EqualValues(t, 3, web.Requests.Load(), "the region is remembered")
}

func TestUnsignedRequests(t *testing.T) {
	web := testserver.NewWeb(t)
	web.Put("data/f", []byte("x"))
	web.Always(func(w http.ResponseWriter, r *http.Request, proper http.Handler) {
		assert.Empty(t, r.Header.Get("Authorization"))
		proper.ServeHTTP(w, r)
	})
	t.Setenv("AWS_NO_SIGN_REQUEST", "YES")
	_, err := connect(t, web.URL).Open(t.Context(), storage.Entry{Name: "s3://data/f"})
	require.NoError(t, err)
}
