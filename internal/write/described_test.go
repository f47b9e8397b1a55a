package write

import (
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEntriesAboutOtherColumnsAreLeftOut(t *testing.T) {
	const spark = "org.apache.spark.sql.parquet.row.metadata"
	source := arrow.NewMetadata([]string{spark, "geo"}, []string{`{"fields": [{"name": "a"}, {"name": "b"}]}`, `{"primary_column": "b"}`})
	keysWith := func(columns ...string) (keys []string) {
		var fields []arrow.Field
		for _, name := range columns {
			fields = append(fields, arrow.Field{Name: name, Type: arrow.BinaryTypes.Binary})
		}
		entries, err := Metadata(arrow.NewSchema(fields, &source))
		require.NoError(t, err)
		for _, entry := range entries {
			keys = append(keys, entry.Key)
		}
		return keys
	}
	assert.Equal(t, []string{spark, "geo", SchemaKey}, keysWith("a", "b"))
	assert.Equal(t, []string{"geo", SchemaKey}, keysWith("a", "b", "year"))
	assert.Equal(t, []string{SchemaKey}, keysWith("a"))
}
