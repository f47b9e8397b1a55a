package main

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/chevron/chevron/hybrid"
	"github.com/chevron/chevron/hybrid/pack"
)

func newHybridCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "hybrid",
		Short: "Store wide maps by groups of keys",
		Long: `A hybrid file is Parquet in which a wide map is stored by groups of keys, so that reading some
keys reads only their groups. Every other command reads such a file as the table it was.`,
		Example: `  chevron hybrid advise train.parquet --column features --requests log.jsonl -o groups.json
  chevron hybrid pack train.parquet --column features --groups groups.json -o packed.parquet
  chevron cat packed.parquet --columns 'label,features[7],features[99]'`,
	}
	cmd.AddCommand(newAdviseCommand(), newPackCommand(), newUnpackCommand())
	return cmd
}

func newPackCommand() *cobra.Command {
	var columns, groupFiles []string
	var options pack.Options
	var scan scanFlags
	out := fileOutput{format: formatParquet}
	cmd := &cobra.Command{
		Use:   "pack SRC... -o OUT --column M [--groups FILE]",
		Short: "Write a hybrid file",
		Long: `Write a hybrid file. The groups file is JSON, {"groups": [[1, 2], [3, 4]]}, and keys outside
its groups go to the group Default. To pack several maps, repeat --column, with a --groups for each
of the first ones, in the same order. The file appears whole or not at all.`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, sources []string) error {
			if err := out.check(); err != nil {
				return err
			}
			if len(groupFiles) > len(columns) {
				return usageErrorf("there are more --groups than --column")
			}
			options.Maps, options.MaxKeys, out.inputs = map[string][][]hybrid.Key{}, scan.limits.HybridKeys, groupFiles
			for i, column := range columns {
				if _, twice := options.Maps[column]; twice {
					return usageErrorf("--column %q is given twice", column)
				}
				var err error
				if options.Maps[column] = nil; i < len(groupFiles) {
					if options.Maps[column], err = readFile(groupFiles[i], hybrid.ReadGroups); err != nil {
						return err
					}
				}
			}
			out.fill = func(w io.Writer, rows array.RecordReader) error { return pack.Pack(w, rows, options) }
			return scan.scan(cmd, sources, &out)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVarP(&out.name, "output", "o", "", "write to this `file`, or to standard output for -")
	flags.StringArrayVar(&columns, "column", nil, "the `map` to store by groups")
	flags.StringArrayVar(&groupFiles, "groups", nil, "the JSON `file` of its groups")
	flags.Var(flagOf("n", parsePositive, func(n int) { options.BatchRows = n }), "batch-rows", "rows in each stored batch (default 1024)")
	flags.Var(flagOf("size", parseBytes, func(n int64) { options.RowGroupBytes = n }), "row-group-bytes", "end a row group at this size (default 64MiB)")
	scan.registerSome(flags, "columns", "where", "limit")
	_ = cmd.MarkFlagRequired("column") // it is defined above
	return cmd
}

func newUnpackCommand() *cobra.Command {
	var scan scanFlags
	out := fileOutput{format: formatParquet, fill: pack.Unpack}
	cmd := &cobra.Command{
		Use:   "unpack SRC... -o OUT",
		Short: "Write a hybrid file's table as ordinary Parquet",
		Args:  cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, sources []string) error {
			if err := out.check(); err != nil {
				return err
			}
			return scan.scan(cmd, sources, &out)
		},
	}
	cmd.Flags().StringVarP(&out.name, "output", "o", "", "write to this `file`, or to standard output for -")
	scan.registerSome(cmd.Flags(), "columns", "where", "limit")
	return cmd
}

// registerSome adds the named scan flags, and those that say how to read the sources.
func (f *scanFlags) registerSome(flags *pflag.FlagSet, names ...string) {
	all := pflag.NewFlagSet("", pflag.ContinueOnError)
	f.register(all)
	for _, name := range append(names, "binary-strings", "int96-unit", "threads", "memory-limit", "keys", "aad-prefix", "limits") {
		flags.AddFlag(all.Lookup(name))
	}
}

func parsePositive(text string) (int, error) {
	n, err := parseCount[int](text)
	if err != nil || n == 0 {
		return 0, errors.New("want a whole number, 1 or more")
	}
	return n, nil
}

// readFile parses a file, or standard input for -.
func readFile[T any](name string, parse func(io.Reader) (T, error)) (parsed T, err error) {
	f := os.Stdin
	if name != "-" {
		if f, err = os.Open(name); err != nil { //nolint:gosec // the user names it
			return parsed, err
		}
		defer f.Close()
	}
	if parsed, err = parse(f); err != nil {
		err = fmt.Errorf("%s: %w", name, err)
	}
	return parsed, err
}
