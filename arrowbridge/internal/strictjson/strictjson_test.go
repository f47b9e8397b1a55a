package strictjson

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestErrorsNameTheMember(t *testing.T) {
	for text, want := range map[string]string{
		`{"limit": "5"}`:    "limit: expected a 64-bit integer, not string",
		`{"limit": 1.5}`:    "limit: expected a 64-bit integer, not number 1.5",
		`{"columns": "id"}`: "columns: expected a list, not string",
		`{"columns": [0]}`:  "columns: expected text, not number",
		`{"limits": 1}`:     `json: unknown field "limits"`,
		`{} {}`:             "text follows the object",
	} {
		var request struct {
			Limit   *int64   `json:"limit"`
			Columns []string `json:"columns"`
		}
		assert.EqualError(t, Decode([]byte(text), &request), want)
	}
}
