package iceberg

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"
)

// declaresAllOptional recognizes the schema of a manifest or a manifest list as BigQuery exports it, in which
// even the required fields may be null.
func declaresAllOptional(schema string) bool {
	return gjson.Get(schema, `fields.#(name=="data_file").type`).IsArray() || gjson.Get(schema, `fields.#(name=="manifest_path").type`).IsArray()
}

// withRequiredFields writes such a file again, with each field required that has a value in every record.
func withRequiredFields(file io.Reader, header map[string]string) (io.Reader, error) {
	records, err := readRecords(file)
	if err != nil {
		return nil, err
	}
	var declared map[string]any
	if err := json.Unmarshal([]byte(header["avro.schema"]), &declared); err != nil {
		return nil, err
	}
	requireFields(declared, records)
	text, _ := json.Marshal(declared) // it came from JSON
	schema, err := avro.Parse(string(text))
	if err != nil {
		return nil, err
	}
	notes := map[string][]byte{}
	for key, value := range header {
		if !strings.HasPrefix(key, "avro.") {
			notes[key] = []byte(value)
		}
	}
	var rewritten bytes.Buffer
	w, err := ocf.NewWriter(&rewritten, schema, ocf.WithSchema(string(text)), ocf.WithMetadata(notes))
	if err != nil {
		return nil, err
	}
	for _, record := range records {
		if err := w.Encode(record); err != nil {
			return nil, err
		}
	}
	return &rewritten, w.Close()
}

func readRecords(file io.Reader) (records []map[string]any, err error) {
	r, err := ocf.NewReader(file)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	for {
		var record map[string]any
		if err := r.Decode(&record); errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
			return records, nil
		} else if err != nil {
			return nil, err
		}
		records = append(records, record)
	}
}

// requireFields changes a record's type, and the types of the records directly in it.
func requireFields(recordType map[string]any, records []map[string]any) {
	fields, _ := recordType["fields"].([]any)
	for _, f := range fields {
		field, _ := f.(map[string]any)
		name, _ := field["name"].(string)
		union, _ := field["type"].([]any)
		if len(union) != 2 || union[0] != "null" || slices.ContainsFunc(records, func(r map[string]any) bool { return r[name] == nil }) {
			continue
		}
		field["type"] = union[1]
		delete(field, "default")
		if innerType, ok := union[1].(map[string]any); ok && innerType["type"] == "record" {
			inner := make([]map[string]any, len(records))
			for i, r := range records {
				inner[i], _ = r[name].(map[string]any)
			}
			requireFields(innerType, inner)
		}
	}
}
