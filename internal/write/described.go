package write

import (
	"encoding/json"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
)

// describesOthers reports whether a footer entry is about other columns than a schema has, as after some were
// chosen or partitions added. Spark takes its entry for the schema itself, and would not see a column that it lacks.
func describesOthers(key, value string, schema *arrow.Schema) bool {
	type named struct {
		Name string `json:"name"`
	}
	var entry struct {
		Fields   []named `json:"fields"`
		Geometry string  `json:"primary_column"`
	}
	switch key {
	case "org.apache.spark.sql.parquet.row.metadata", "parquet.avro.schema", "iceberg.schema":
		sameName := func(a named, b arrow.Field) bool { return a.Name == b.Name }
		return json.Unmarshal([]byte(value), &entry) == nil && !slices.EqualFunc(entry.Fields, schema.Fields(), sameName)
	case "geo":
		return json.Unmarshal([]byte(value), &entry) == nil && entry.Geometry != "" && !schema.HasField(entry.Geometry)
	}
	return false
}
