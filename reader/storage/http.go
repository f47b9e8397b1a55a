package storage

import (
	"context"
	"errors"
	"iter"
	"maps"
	"net/http"
	"strings"
	"time"

	"github.com/chevron/chevron/internal/base/errs"
	"github.com/chevron/chevron/internal/io/remote"
)

// Retries says how a remote store meets faults: answers of 408, 429 and 5xx, broken connections,
// short bodies and stalls. A zero field has its default.
type Retries struct {
	Attempts int           // for one request; 7
	Wait     time.Duration // before the second attempt, doubling after that; 100 ms
	Stall    time.Duration // an attempt that receives nothing for this long is given up; 30 s
}

// HTTPOptions configure [HTTP]. The zero value is what [Default] uses.
type HTTPOptions struct {
	Client  *http.Client // nil: one that pools connections and honours HTTPS_PROXY
	Header  http.Header  // added to each request, and dropped on a redirect to another host
	Retries Retries
}

// HTTP returns a store of http and https URLs. It only ever sends GET, so signed URLs work. It cannot
// list. If a server ignores Range, the file is downloaded once when it is opened.
func HTTP(o HTTPOptions) Store {
	s := &httpStore{client: remote.Client(o.Client), header: o.Header.Clone(), retries: remote.Retries(o.Retries)}
	if s.client.CheckRedirect == nil {
		s.client.CheckRedirect = s.redirect
	}
	return s
}

var web = HTTP(HTTPOptions{})

type httpStore struct {
	client  *http.Client
	header  http.Header
	retries remote.Retries
}

// redirect keeps the first URL's secrets from the next server.
func (s *httpStore) redirect(next *http.Request, earlier []*http.Request) error {
	if len(earlier) >= 10 {
		return errors.New("too many redirects")
	}
	next.Header.Del("Referer")
	if first := earlier[0].URL; next.URL.Host != first.Host || next.URL.Scheme != first.Scheme {
		for name := range s.header {
			next.Header.Del(name)
		}
	}
	return nil
}

func (s *httpStore) List(context.Context, string, bool) iter.Seq2[Entry, error] {
	return failedList(errs.Unsupported("a web server's folders cannot be listed: name each file"))
}

func (s *httpStore) Open(ctx context.Context, file Entry) (Object, error) {
	get := func(ctx context.Context, r remote.Request) (remote.Response, error) { return s.get(ctx, file.Name, r) }
	// The size is left out: only an answer shows whether this server honours Range.
	o, err := remote.Open(ctx, remote.Source{Get: get, Retries: s.retries}, 0, file.Version)
	if err != nil {
		return nil, err
	}
	return o, nil
}

func (s *httpStore) get(ctx context.Context, url string, r remote.Request) (remote.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return remote.Response{}, errors.New("the URL is malformed") // the cause would quote parts of it
	}
	maps.Copy(request.Header, s.header)
	request.Header.Set("Range", r.Range())
	request.Header.Set("Accept-Encoding", "identity")
	// A weak tag never satisfies If-Match. Like a date, it is compared when the answer comes.
	if strings.HasPrefix(r.Version, `"`) {
		request.Header.Set("If-Match", r.Version)
	}
	response, err := s.client.Do(request) //nolint:bodyclose // remote.Answer takes the body over
	if err != nil {
		return remote.Response{}, err
	}
	version := response.Header.Get("ETag")
	if version == "" {
		version = response.Header.Get("Last-Modified")
	}
	return remote.Answer(response, version, nil)
}
