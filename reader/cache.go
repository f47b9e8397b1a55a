package reader

import (
	"github.com/chevron/chevron/internal/io/fetch"
	"github.com/chevron/chevron/internal/source"
)

// Cache keeps parsed footers, and the bytes that were read from remote files, for any number of files,
// datasets and scans at once. Its keys include each object's version, so it never serves a replaced
// file. It holds no footer that was opened with keys.
type Cache struct{ cache *fetch.Cache }

// NewCache returns a cache that drops what was used longest ago to stay within maxBytes.
func NewCache(maxBytes int64) *Cache { return &Cache{fetch.NewCache(maxBytes)} }

// Bytes returns how much the cache holds.
func (c *Cache) Bytes() int64 { return c.cache.Bytes() }

// Cached reads through a cache. Nil means none, which is the default.
func Cached(cache *Cache) OpenOption {
	return func(c *openConfig) {
		c.Cache = nil
		if cache != nil {
			c.Cache = cache.cache
		}
	}
}

// Footer is a file's parsed footer. It is immutable, and holds no open file.
type Footer struct{ parsed *source.Footer }

// Footer returns the parsed footer, for [WithFooter]. That of an encrypted file carries its keys.
func (f *File) Footer() *Footer { return &Footer{f.parquet.Footer} }

// WithFooter makes [Open] or [NewFile] use a footer that was parsed before, and read none. If the file's
// size or version is another now, the error is [storage.ErrChanged].
func WithFooter(f *Footer) OpenOption {
	return func(c *openConfig) {
		c.Known = nil
		if f != nil {
			c.Known = f.parsed
		}
	}
}
