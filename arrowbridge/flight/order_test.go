package flight

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chevron/chevron/internal/testing/testfile"
)

func TestAnOrderedRequestHasOneEndpoint(t *testing.T) {
	s := serve(t, Options{}, lake(t))
	info, _, rows := s.fetch(command(`{"path": "t", "columns": ["id"], "order_by": ["k DESC", "id"]}`))
	require.Len(t, info.GetEndpoint(), 1)
	require.NoError(t, testfile.Diff(testfile.Series(350, func(i int) any { return []any{(i + 200) % 350} }), rows))

	// Our client would otherwise be sent a hybrid file's pages as they lie.
	_, rows, err := drain(s.ours.Scan(t.Context(), Request{Path: "h/a.parquet", Columns: []string{"id", "m[2]"}, OrderBy: []string{"id DESC"}, Limit: new(int64(1))}))
	require.NoError(t, err)
	require.EqualValues(t, 299, rows[0].([]any)[0])
}
