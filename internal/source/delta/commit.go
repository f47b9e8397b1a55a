package delta

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"github.com/chevron/chevron/internal/base/errs"
	"github.com/chevron/chevron/internal/base/names"
	"github.com/chevron/chevron/reader/storage"
)

// UnmarshalJSON takes the two times if they are there, and never fails.
func (c *commitInfo) UnmarshalJSON(text []byte) error {
	c.timestamp = gjson.GetBytes(text, "timestamp").Int()
	c.inCommitTimestamp = gjson.GetBytes(text, "inCommitTimestamp").Int()
	return nil
}

// Commits are fetched in waves, which bound both the requests under way and the bytes held. A commit that
// is larger than a wave is streamed.
const (
	waveFiles = 64
	waveBytes = 8 << 20
)

// eachAction visits the actions of JSON files, in order.
func (l *log) eachAction(ctx context.Context, files []storage.Entry, visit func(*action) error) error {
	for len(files) > 0 {
		n, size := 0, int64(0)
		for ; n < min(len(files), waveFiles) && size+files[n].Size <= waveBytes; n++ {
			size += files[n].Size
		}
		var err error
		if n == 0 {
			n, err = 1, l.stream(ctx, files[0], visit)
		} else {
			err = l.wave(ctx, files[:n], visit)
		}
		if err != nil {
			return err
		}
		files = files[n:]
	}
	return nil
}

func (l *log) wave(ctx context.Context, files []storage.Entry, visit func(*action) error) error {
	parsed := make([][]*action, len(files))
	group, ctx := errgroup.WithContext(ctx)
	for i, file := range files {
		group.Go(func() error {
			text, err := l.Bytes(ctx, file)
			if err != nil {
				return err
			}
			return errs.InFile(decodeActions(bytes.NewReader(text), func(a *action) error {
				parsed[i] = append(parsed[i], a)
				return nil
			}), names.Redact(file.Name))
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for i, actions := range parsed {
		for _, a := range actions {
			if err := visit(a); err != nil {
				return errs.InFile(err, names.Redact(files[i].Name))
			}
		}
	}
	return nil
}

func (l *log) stream(ctx context.Context, file storage.Entry, visit func(*action) error) error {
	object, err := l.Store.Open(ctx, file)
	if err == nil {
		defer object.Close()
		err = decodeActions(&objectReader{ctx: ctx, object: object}, visit)
	}
	return errs.InFile(err, names.Redact(file.Name))
}

// objectReader reads an object from its start, a wave's bytes at a time.
type objectReader struct {
	ctx          context.Context
	object       storage.Object
	offset       int64
	buffer, rest []byte
}

func (r *objectReader) Read(p []byte) (int, error) {
	if len(r.rest) == 0 {
		size := min(waveBytes, r.object.Size()-r.offset)
		if size == 0 {
			return 0, io.EOF
		}
		if r.buffer == nil {
			r.buffer = make([]byte, size)
		}
		if err := cmp.Or(r.ctx.Err(), r.object.ReadAt(r.ctx, r.buffer[:size], r.offset)); err != nil {
			return 0, err
		}
		r.rest, r.offset = r.buffer[:size], r.offset+size
	}
	n := copy(p, r.rest)
	r.rest = r.rest[n:]
	return n, nil
}

func decodeActions(r io.Reader, visit func(*action) error) error {
	decoder := json.NewDecoder(r)
	for count := 1; ; count++ {
		var a action
		err := decoder.Decode(&a)
		_, syntax := errors.AsType[*json.SyntaxError](err)
		_, mistyped := errors.AsType[*json.UnmarshalTypeError](err)
		switch {
		case errors.Is(err, io.EOF) && count == 1:
			return errs.Corrupt("the commit is empty")
		case errors.Is(err, io.EOF):
			return nil
		case syntax || mistyped || errors.Is(err, io.ErrUnexpectedEOF):
			return errs.Corrupt("action %d: %w", count, err)
		case err == nil:
			err = visit(&a)
		}
		if err != nil {
			return err
		}
	}
}
