package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/chevron/chevron/internal/io/spool"
)

const (
	// TailBytes is how much of a file's end is read first, in the hope that it holds the footer and
	// the page index.
	TailBytes = 512 << 10
	headBytes = 64 << 10
)

// Request asks for part of an object.
type Request struct {
	Offset  int64 // negative: the last Length bytes
	Length  int64
	Version string // if not empty, the only version that will do
}

// Range returns the value of the Range header.
func (r Request) Range() string {
	if r.Offset < 0 {
		return fmt.Sprintf("bytes=-%d", r.Length)
	}
	return fmt.Sprintf("bytes=%d-%d", r.Offset, r.Offset+r.Length-1)
}

// Response is a successful answer.
type Response struct {
	Body         io.ReadCloser
	ContentRange string // empty when the body is the whole object
	Length       int64  // of the body; negative if unknown
	Version      string
}

// place returns where the body lies in the object, and the object's size if that is known.
func (r Response) place() (from, to, size int64, err error) {
	if r.ContentRange == "" {
		return 0, r.Length, r.Length, nil
	}
	if strings.HasSuffix(r.ContentRange, "/0") { // as Go's server answers for the end of an empty file
		return 0, 0, 0, nil
	}
	_, err = fmt.Sscanf(r.ContentRange, "bytes %d-%d/%d", &from, &to, &size)
	if err != nil || from < 0 || to < from || to >= size {
		return 0, 0, 0, fmt.Errorf("the server sent the unusable Content-Range %.80q", r.ContentRange)
	}
	return from, to + 1, size, nil
}

// Source is how a backend reaches one object.
type Source struct {
	Get      func(context.Context, Request) (Response, error) // one attempt
	NoSuffix bool                                             // the service cannot count from the end
	Retries  Retries
}

// Object implements storage.Object.
type Object struct {
	source  Source
	size    int64
	version string
	held    []byte // what came with the first answer
	heldAt  int64
	whole   *spool.Copy // from a server that ignores Range
}

// Open makes no request when a listing gave the size and the version. Otherwise it learns them by
// asking for the object's end.
func Open(ctx context.Context, s Source, size int64, version string) (*Object, error) {
	o := &Object{source: s, size: size, version: version}
	if size > 0 && version != "" {
		return o, nil
	}
	if !s.NoSuffix {
		err := o.probe(ctx, Request{Offset: -1, Length: TailBytes, Version: version})
		if code := statusOf(err); !errors.Is(err, errNoSuffix) && code != http.StatusBadRequest &&
			code != http.StatusRequestedRangeNotSatisfiable && code != http.StatusNotImplemented {
			return o, err
		}
	}
	err := o.probe(ctx, Request{Length: headBytes, Version: version})
	if statusOf(err) == http.StatusRequestedRangeNotSatisfiable {
		o.size = 0
		return o, nil
	}
	return o, err
}

// errNoSuffix stops a long download from a server that may yet honour a plain range.
var errNoSuffix = errors.New("the suffix range was ignored")

func (o *Object) probe(ctx context.Context, request Request) error {
	_, err := try(ctx, o.source.Retries, func(ctx context.Context, alive func()) (none struct{}, err error) {
		response, err := o.source.Get(ctx, request)
		if statusOf(err) == http.StatusPreconditionFailed {
			return none, ErrChanged
		} else if err != nil {
			return none, err
		}
		defer response.Body.Close()
		from, to, size, err := response.place()
		body := watched{response.Body, alive}
		switch {
		case err != nil:
		case request.Version != "" && response.Version != request.Version:
			err = ErrChanged
		case response.ContentRange != "":
			o.size, o.heldAt, o.held = size, from, make([]byte, min(to-from, request.Length))
			_, err = body.fill(o.held)
		case request.Offset < 0 && size > 8<<20:
			err = errNoSuffix
		default:
			if o.whole, err = spool.Read(body); err == nil {
				o.size = o.whole.Size
			}
		}
		o.version = response.Version
		return none, err
	})
	return err
}

// Size implements storage.Object.
func (o *Object) Size() int64 { return o.size }

// Version implements storage.Object.
func (o *Object) Version() string { return o.version }

// Local reports whether all of the object has arrived.
func (o *Object) Local() bool { return o.whole != nil || int64(len(o.held)) == o.size }

// Close implements storage.Object.
func (o *Object) Close() error {
	if o.whole == nil {
		return nil
	}
	return o.whole.Close()
}

// ReadAt implements storage.Object. After a short body it asks only for what is missing.
func (o *Object) ReadAt(ctx context.Context, p []byte, off int64) error {
	if off < 0 || int64(len(p)) > o.size-off {
		return fmt.Errorf("read of %d bytes at %d in %d: %w", len(p), off, o.size, io.ErrUnexpectedEOF)
	}
	if o.whole != nil && len(p) > 0 {
		_, err := o.whole.ReadAt(p, off)
		return err
	}
	heldEnd := o.heldAt + int64(len(o.held))
	if off >= o.heldAt && off < heldEnd {
		n := copy(p, o.held[off-o.heldAt:])
		p, off = p[n:], off+int64(n)
	} else if end := off + int64(len(p)); end > o.heldAt && end <= heldEnd {
		copy(p[o.heldAt-off:], o.held)
		p = p[:o.heldAt-off]
	}
	for len(p) > 0 {
		n, err := try(ctx, o.source.Retries, func(ctx context.Context, alive func()) (int, error) {
			n, err := o.readSome(ctx, p, off, alive)
			if n >= headBytes {
				return n, nil // real progress earns a fresh count of attempts
			}
			if err != nil {
				p, off, n = p[n:], off+int64(n), 0
			}
			return n, err
		})
		if err != nil {
			return err
		}
		p, off = p[n:], off+int64(n)
	}
	return nil
}

// readSome makes one request. A server may send less than was asked, or begin earlier.
func (o *Object) readSome(ctx context.Context, p []byte, off int64, alive func()) (int, error) {
	response, err := o.source.Get(ctx, Request{off, int64(len(p)), o.version})
	switch code := statusOf(err); {
	case code == http.StatusPreconditionFailed || code == http.StatusRequestedRangeNotSatisfiable:
		return 0, ErrChanged
	case code == http.StatusNotFound:
		return 0, fmt.Errorf("%w: %w", ErrChanged, err)
	case err != nil:
		return 0, err
	}
	defer response.Body.Close()
	from, to, size, err := response.place()
	if size < 0 {
		to, size = o.size, o.size
	}
	switch {
	case err != nil:
		return 0, err
	case size != o.size || response.Version != o.version && response.Version != "" && o.version != "":
		return 0, ErrChanged // for servers that ignore conditions
	case from > off || to <= off:
		return 0, fmt.Errorf("the server sent bytes %d to %d when asked for those from %d", from, to-1, off)
	}
	body := watched{response.Body, alive}
	if _, err := io.CopyN(io.Discard, body, off-from); err != nil {
		return 0, transient{err}
	}
	return body.fill(p[:min(int64(len(p)), to-off)])
}

// watched tells the watchdog of every read.
type watched struct {
	io.Reader
	alive func()
}

func (w watched) Read(p []byte) (int, error) {
	defer w.alive()
	return w.Reader.Read(p)
}

func (w watched) fill(p []byte) (int, error) {
	n, err := io.ReadFull(w, p)
	if err != nil {
		return n, transient{fmt.Errorf("the body ended after %d of %d bytes: %w", n, len(p), err)}
	}
	_, _ = w.Read(make([]byte, 1)) // meeting the end frees the connection for reuse
	return n, nil
}
