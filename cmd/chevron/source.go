package main

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/chevron/chevron/reader"
)

// openFlags are the flags of every command that opens Parquet files.
type openFlags struct {
	keyFile, aadPrefix string
	limits             reader.Limits
}

func (f *openFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.keyFile, "keys", "", "decrypt with the keys in this JSON `file`: {\"key id\": \"base64 key\"}")
	flags.StringVar(&f.aadPrefix, "aad-prefix", "", "the AAD prefix under which the files were encrypted")
	flags.Var(parsedFlag{"name=n,...", f.setLimits}, "limits", "change a limit that an error names, as in PageBytes=4GiB")
}

func (f *openFlags) setLimits(text string) error {
	for setting := range strings.SplitSeq(text, ",") {
		name, value, _ := strings.Cut(setting, "=")
		name = strings.TrimPrefix(strings.TrimSpace(name), "Limits.")
		limit := reflect.ValueOf(&f.limits).Elem().FieldByNameFunc(func(field string) bool { return strings.EqualFold(field, name) })
		if !limit.IsValid() {
			var names []string
			for field := range reflect.TypeFor[reader.Limits]().Fields() {
				names = append(names, field.Name)
			}
			return fmt.Errorf("the limits are %s", strings.Join(names, ", "))
		}
		n, err := parseBytes(value)
		if err != nil {
			return err
		}
		limit.SetInt(n)
	}
	return nil
}

func (f *openFlags) options() ([]reader.OpenOption, error) {
	options := []reader.OpenOption{reader.WithLimits(f.limits)}
	if f.aadPrefix != "" {
		options = append(options, reader.AADPrefix([]byte(f.aadPrefix)))
	}
	if f.keyFile != "" {
		keys, err := readKeys(f.keyFile)
		if err != nil {
			return nil, err
		}
		options = append(options, reader.Keys(func(id []byte) ([]byte, error) { return keys[string(id)], nil }))
	}
	return options, nil
}

func (f *openFlags) open(ctx context.Context, sources []string) (*reader.Dataset, error) {
	options, err := f.options()
	if err != nil {
		return nil, err
	}
	return reader.OpenDataset(ctx, sources, options...)
}

// inputsOf returns the paths that an output must not replace.
func inputsOf(data *reader.Dataset) []string {
	files := data.Files()
	if slices.Contains(files, "-") {
		return append(files, "/dev/stdin")
	}
	return files
}
