package main

import (
	"context"
	"encoding/json"
	"math"
	"os"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/chevron/chevron/reader"
	"github.com/chevron/chevron/reader/filter"
)

// scanFlags are the flags of every command that scans rows.
type scanFlags struct {
	datasetFlags
	chosen        []reader.ScanOption
	switches      map[*bool]reader.ScanOption
	offset, limit int64
	filtered      bool
	stats         bool
}

var timeUnits = map[string]arrow.TimeUnit{"s": arrow.Second, "ms": arrow.Millisecond, "us": arrow.Microsecond, "ns": arrow.Nanosecond}

func (f *scanFlags) register(flags *pflag.FlagSet) {
	f.limit, f.switches = math.MaxInt64, map[*bool]reader.ScanOption{}
	add := func(option reader.ScanOption) { f.chosen = append(f.chosen, option) }
	toggle := func(name string, option reader.ScanOption, usage string) {
		f.switches[flags.Bool(name, false, usage)] = option
	}

	flags.SortFlags = false
	flags.VarP(flagOf("a,b", parseSelectors, func(s []string) { add(reader.Columns(s...)) }),
		"columns", "c", "only these columns, in this order: id, driver.name, features[7]")
	flags.VarP(flagOf("filter", parseFilter, func(e filter.Expr) { f.filtered = true; add(reader.Where(e)) }),
		"where", "w", "only the rows that pass, as in SQL: fare > 20 AND city IN ('Oslo', 'Lima')")
	flags.Var(flagOf("keys", parseSelectors, func(keys []string) { add(reader.OrderBy(keys...)) }),
		"order-by", "sort the rows, as in 'fare DESC, id'; with --limit, find just the first")
	flags.VarP(flagOf("n", parseCount, func(n int64) { f.limit = n; add(reader.Limit(n)) }), "limit", "n", "at most n rows")
	flags.Var(flagOf("n", parseCount, func(n int64) { f.offset = n; add(reader.Offset(n)) }), "offset", "leave out the first n rows")

	toggle("fixed-lists", reader.FixedLists(), "read lists that are proved to have one length as fixed-size lists")
	toggle("string-views", reader.StringViews(), "read strings as views")
	toggle("binary-strings", reader.StringsAsBinary(), "read strings as binary, which need not be UTF-8")
	flags.Var(flagOf("a,b", parseSelectors, func(s []string) { add(reader.Dictionaries(s...)) }),
		"dictionaries", "read these columns as dictionary arrays")
	flags.Var(choice(func(unit string) { add(reader.Int96Unit(timeUnits[unit])) }, "s", "ms", "us", "ns"),
		"int96-unit", "the unit of INT96 timestamps")
	toggle("unshred", reader.Unshred(), "rebuild whole variant values from shredded ones")
	toggle("keys-as-struct", reader.KeysAsStruct(), "read a map whose keys --columns chooses as a struct of them")
	toggle("no-pruning", reader.NoPruning(), "ignore statistics, page indexes and Bloom filters")

	flags.Var(flagOf("n", parseCount, func(n int) { add(reader.Parallelism(n)) }), "threads", "decode on n threads (default: all cores)")
	flags.Var(flagOf("size", parseBytes, func(n int64) { add(reader.MemoryLimit(n)) }), "memory-limit", "bound the work in flight (default 1GiB)")
	flags.Var(flagOf("n", parseCount, func(n int) { add(reader.BatchRows(n)) }), "batch-rows", "at most n rows in a batch (default 65536)")
	flags.BoolVar(&f.stats, "stats", false, "print what was read and skipped, as JSON on standard error")
	f.datasetFlags.register(flags)
}

func parseFilter(text string) (filter.Expr, error) {
	return filter.Parse(strings.TrimPrefix(text, "\ufeff"))
}

func (f *scanFlags) scanOptions() []reader.ScanOption {
	options := append([]reader.ScanOption{reader.ReuseBuffers()}, f.chosen...)
	for on, option := range f.switches {
		if *on {
			options = append(options, option)
		}
	}
	return options
}

// scan sends the rows of sources to out.
func (f *scanFlags) scan(cmd *cobra.Command, sources []string, out output) error {
	data, err := f.open(cmd.Context(), sources)
	if err != nil {
		return err
	}
	defer data.Close()
	rows, err := data.Scan(cmd.Context(), f.scanOptions()...)
	if err != nil {
		return err
	}
	progress := rowsRead(rows)
	if !f.filtered {
		progress = func(ctx context.Context) (int64, func() int64) {
			total, err := data.NumRows(ctx)
			if err != nil {
				return rowsRead(rows)(ctx)
			}
			return min(max(total-f.offset, 0), f.limit), func() int64 { return rows.Stats().RowsReturned }
		}
	}
	return f.deliver(cmd, rows, progress, out, inputsOf(data))
}

// rowsRead measures a scan whose end is not known.
func rowsRead(rows *reader.Scan) gauge {
	return func(context.Context) (int64, func() int64) {
		return -1, func() int64 { return rows.Stats().RowsConsidered }
	}
}

// deliver writes rows to out, and releases them.
func (f *scanFlags) deliver(cmd *cobra.Command, rows *reader.Scan, progress gauge, out output, inputs []string) error {
	defer rows.Release()
	watched := watchedRows{RecordReader: rows, stop: func() {}, atFirstRow: out.standard() && isTerminal(os.Stdout)}
	if !out.standard() || !isPipe(os.Stdout) { // what reads a pipe may be drawing on the terminal itself
		watched.stop = showProgress(cmd.Context(), progress)
	}
	err := out.write(cmd, watched, inputs)
	watched.stop()
	if err != nil || !f.stats {
		return err
	}
	return json.NewEncoder(cmd.ErrOrStderr()).Encode(rows.Stats())
}
