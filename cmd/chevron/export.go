package main

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/chevron/chevron/arrowbridge"
	"github.com/chevron/chevron/cmd/chevron/internal/atomicfile"
)

func newExportCommand() *cobra.Command {
	var out ipcOutput
	var scan scanFlags
	cmd := &cobra.Command{
		Use:   "export SRC... -o OUT",
		Short: "Write rows as Arrow IPC",
		Long: `Write rows as Arrow IPC: the file format, or the stream format if OUT ends in .arrows or is -.
The file appears whole or not at all.`,
		Example: `  chevron export trips.parquet -o trips.arrow
  chevron export trips/ --where "fare > 20" --compression zstd -o dear.arrows
  chevron export embeddings.parquet --fixed-lists -o - | python search.py`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, sources []string) error {
			if err := out.check(); err != nil {
				return err
			}
			return scan.scan(cmd, sources, &out)
		},
	}
	out.register(cmd.Flags())
	scan.register(cmd.Flags())
	return cmd
}

// ipcOutput writes rows as Arrow IPC.
type ipcOutput struct {
	name        string
	compression arrowbridge.Compression
}

func (o *ipcOutput) register(flags *pflag.FlagSet) {
	flags.StringVarP(&o.name, "output", "o", "", "write Arrow IPC to this `file`, or to standard output for -")
	flags.Var(choice(func(c arrowbridge.Compression) { o.compression = c }, arrowbridge.Uncompressed, arrowbridge.LZ4, arrowbridge.Zstd),
		"compression", "compress the IPC buffers (default none)")
}

func (o *ipcOutput) standard() bool { return o.name == "-" || o.name == "/dev/stdout" }

func (o *ipcOutput) extension() string { return strings.ToLower(filepath.Ext(o.name)) }

// check refuses an output that cannot be what the user meant, before any work is done.
func (o *ipcOutput) check() error {
	switch {
	case o.name == "":
		return usageErrorf("-o is needed: a file such as out.arrow, or - for standard output")
	case o.standard() && isTerminal(os.Stdout):
		return usageErrorf("Arrow IPC is binary and standard output is a terminal: redirect it, or give -o a file")
	case strings.Contains(o.name, "://"):
		return usageErrorf("-o takes a local file, not a URL")
	case !slices.Contains([]fileFormat{"", formatArrow, formatArrows}, namedFormat(o.name)):
		return usageErrorf("-o writes Arrow IPC, not %s: name the file .arrow or .arrows; for text, use --format with cat", o.extension())
	}
	return nil
}

func (o *ipcOutput) write(cmd *cobra.Command, rows array.RecordReader, inputs []string) error {
	compress := arrowbridge.Compress(o.compression)
	if o.name == "-" {
		return arrowbridge.WriteStream(os.Stdout, rows, compress)
	}
	write := arrowbridge.WriteFile
	if o.extension() == ".arrows" {
		write = arrowbridge.WriteStream
	}
	return atomicfile.Write(cmd.Context(), o.name, inputs, func(w io.Writer) error { return write(w, rows, compress) })
}
