package reader

import (
	"errors"
	"fmt"
	"math"
	"runtime"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/chevron/chevron/internal/column"
	"github.com/chevron/chevron/internal/format/schema"
	"github.com/chevron/chevron/internal/query/plan"
	"github.com/chevron/chevron/reader/filter"
)

// ScanOption changes what a scan returns, or how it runs.
type ScanOption func(*scanConfig)

type scanConfig struct {
	columns []string
	where   filter.Expr
	window  plan.Window
	layout  schema.Options

	split                 *Split
	choices               []rowChoice
	fieldIDs              []int32
	byID                  bool
	rowNumbers, fileNames string
	describing            bool // no page will be read
	filesPruned           int  // set by the query

	fixedLists             bool
	keysAsStruct           bool
	noPruning, noDetection bool

	workers, batchRows      int
	batchBytes, memoryLimit int64
	allocator               memory.Allocator
	reuse                   bool

	// mode, unless nil, frees columns from their types, for callers in this package that keep no schema.
	mode func(top *schema.Node) column.Mode

	err error
}

const defaultMemoryLimit = 1 << 30

var everything = plan.Window{Take: math.MaxInt64}

func newScanConfig(options []ScanOption) (*scanConfig, error) {
	c := &scanConfig{window: everything}
	for _, option := range options {
		option(c)
	}
	if c.workers == 0 {
		c.workers = runtime.GOMAXPROCS(0)
	}
	if c.memoryLimit == 0 {
		c.memoryLimit = defaultMemoryLimit
	}
	if c.batchBytes == 0 {
		c.batchBytes = 32 << 20
	}
	// Each worker builds a batch, and as many again may be waiting, within a quarter of the limit.
	c.workers = min(c.workers, 1024)
	c.batchBytes = max(min(c.batchBytes, c.memoryLimit/8/int64(c.workers)), 1)
	return c, c.err
}

// selective reports whether the scan may drop rows, so that an offset or a limit must count what is left.
func (c *scanConfig) selective() bool { return c.where != nil || len(c.choices) > 0 }

// shape applies the config's mode to a planned file.
func (c *scanConfig) shape(p *plan.File) {
	if c.mode == nil {
		return
	}
	p.Modes = make([]column.Mode, len(p.Columns))
	for i, top := range p.Columns {
		p.Modes[i] = c.mode(top)
		p.PageBatches = p.PageBatches || p.Modes[i].FixedLists
	}
}

// setting returns an option that sets a number, which must not be negative.
func setting[T int | int64](name string, n T, field func(*scanConfig) *T) ScanOption {
	return func(c *scanConfig) {
		if *field(c) = n; n < 0 {
			c.err = errors.Join(c.err, fmt.Errorf("%s(%d): must not be negative", name, n))
		}
	}
}

// Columns returns only these columns, in this order. A selector is a column's name, a.b for a field of
// a struct (also through lists), or m[7] or m['key'] for an entry of a map. It prunes and never
// flattens: a.b gives the struct a with that field alone. Several Columns options add up. With a nil
// slice the scan has every column; with an empty one it has none, and its batches only count rows.
func Columns(selectors ...string) ScanOption {
	return func(c *scanConfig) {
		if selectors != nil && c.columns == nil {
			c.columns = []string{}
		}
		c.columns = append(c.columns, selectors...)
	}
}

// Where returns only the rows for which the expression is true. It may name columns that are not
// returned. With several Where options, a row must pass them all. A nil expression passes every row.
func Where(e filter.Expr) ScanOption {
	return func(c *scanConfig) {
		if c.where == nil {
			c.where = e
		} else if e != nil {
			c.where = filter.And(c.where, e)
		}
	}
}

// Limit returns at most n rows, counted after [Where] and [Offset].
func Limit(n int64) ScanOption {
	return setting("Limit", n, func(c *scanConfig) *int64 { return &c.window.Take })
}

// Offset leaves out the first n rows, counted after [Where].
func Offset(n int64) ScanOption {
	return setting("Offset", n, func(c *scanConfig) *int64 { return &c.window.Skip })
}

// Parallelism decodes on n goroutines; 0, the default, means GOMAXPROCS. Rows keep their order.
func Parallelism(n int) ScanOption {
	return setting("Parallelism", n, func(c *scanConfig) *int { return &c.workers })
}

// BatchRows bounds a batch at n rows. With 0, the default, batches have at most 65,536 rows and end
// where pages do, which lets a page become an array with no copy.
func BatchRows(n int) ScanOption {
	return setting("BatchRows", n, func(c *scanConfig) *int { return &c.batchRows })
}

// BatchBytes bounds the values in a batch, unless it has a single row. The default, or 0, is 32 MiB.
// [MemoryLimit] lowers it to an eighth of each goroutine's share.
func BatchBytes(n int64) ScanOption {
	return setting("BatchBytes", n, func(c *scanConfig) *int64 { return &c.batchBytes })
}

// MemoryLimit bounds the bytes of the scan's work in flight; batches that the caller keeps do not
// count. The default, or 0, is 1 GiB. A page or a row that cannot fit is an [ErrLimit].
func MemoryLimit(bytes int64) ScanOption {
	return setting("MemoryLimit", bytes, func(c *scanConfig) *int64 { return &c.memoryLimit })
}

// Allocator takes every byte that a batch can reach from mem, which must be safe for concurrent use.
func Allocator(mem memory.Allocator) ScanOption { return func(c *scanConfig) { c.allocator = mem } }

// ReuseBuffers lets the memory of released batches feed later ones, which is much faster. Strings and
// slices that were read from a batch alias its buffers, so they must not outlive it.
func ReuseBuffers() ScanOption { return func(c *scanConfig) { c.reuse = true } }

// StringViews returns strings and binary values as Arrow views, which point into their pages.
func StringViews() ScanOption { return func(c *scanConfig) { c.layout.StringViews = true } }

// Dictionaries returns these columns as dictionary arrays. The dictionary may change between batches.
func Dictionaries(columns ...string) ScanOption {
	return func(c *scanConfig) { c.layout.Dictionaries = append(c.layout.Dictionaries, columns...) }
}

// StringsAsBinary returns strings as binary values, which need not be valid UTF-8.
func StringsAsBinary() ScanOption { return func(c *scanConfig) { c.layout.StringsAsBinary = true } }

// Int96Unit reads INT96 timestamps in this unit. Nanoseconds reach only the years 1677 to 2262.
func Int96Unit(unit arrow.TimeUnit) ScanOption {
	return func(c *scanConfig) { c.layout.Int96Unit = &unit }
}

// FixedLists returns a list column as a FixedSizeList if every page that the scan will read is proved
// to hold lists of one length. The proof reads those pages before the first batch.
func FixedLists() ScanOption { return func(c *scanConfig) { c.fixedLists = true } }

// FixedList returns a list column as a FixedSizeList of n. Null rows are fine; a list of another
// length is an error that names its row.
func FixedList(column string, n int) ScanOption {
	return func(c *scanConfig) {
		if c.layout.FixedLists == nil {
			c.layout.FixedLists = map[string]int{}
		}
		c.layout.FixedLists[column] = n
	}
}

// NoPruning ignores statistics, page indexes and Bloom filters, for a file whose writer got them wrong.
func NoPruning() ScanOption { return func(c *scanConfig) { c.noPruning = true } }

// NoListDetection decodes the levels of every list page. The rows are the same; it is there to measure
// and to test the fast path for fixed-length lists.
func NoListDetection() ScanOption { return func(c *scanConfig) { c.noDetection = true } }
