package flight

import (
	"testing"

	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

func TestAFlightSQLClientIsToldWhatThisIs(t *testing.T) {
	client := flightsql.Client{Client: serve(t, Options{}, nil).plain, Alloc: memory.DefaultAllocator}
	_, query := client.Execute(t.Context(), "SELECT 1")
	_, schema := client.GetExecuteSchema(t.Context(), "SELECT 1")
	_, info := client.GetSqlInfo(t.Context(), nil)
	_, prepare := client.Prepare(t.Context(), "SELECT 1")
	_, update := client.ExecuteUpdate(t.Context(), "DELETE FROM t")
	for _, err := range []error{query, schema, info, prepare, update} {
		require.Equal(t, codes.Unimplemented, status.Code(err), err)
		require.ErrorContains(t, err, "plain Flight, not Flight SQL")
	}
}
