package flight

import (
	"bytes"
	"testing"

	arrowflight "github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/encoding"
	protocodec "google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"
)

func TestALentBodyIsNotCopiedAndIsTheSameOnTheWire(t *testing.T) {
	body := bytes.Repeat([]byte("body"), minLent)
	message := lent{&arrowflight.FlightData{DataHeader: []byte("header"), DataBody: body}, mem.SliceBuffer(body)}
	plain := encoding.GetCodecV2(protocodec.Name)
	want, err := plain.Marshal(message)
	require.NoError(t, err)
	got, err := codec{plain}.Marshal(message)
	require.NoError(t, err)
	require.True(t, bytes.Equal(want.Materialize(), got.Materialize()))
	require.Same(t, &body[0], &got[1].ReadOnlyData()[0])
}
