package reader_test

import (
	"bytes"
	"errors"
	"fmt"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chevron/chevron/internal/testing/testfile"
	"github.com/chevron/chevron/reader"
)

func TestAnOptionThatCannotApplyIsNamed(t *testing.T) {
	ctx, data := t.Context(), withIDs(1)
	files := tree{"t/k=1/f": data}
	store, f, d := reader.Storage(files.store()), fileOfBytes(t, data), files.open(t)
	types := reader.PartitionTypes(map[string]arrow.DataType{"k": arrow.BinaryTypes.String})
	for name, option := range map[string]reader.OpenOption{
		"WithSchema": reader.WithSchema(scanRows(t, f).schema), "PartitionBase": reader.PartitionBase("t"), "NoPartitions": reader.NoPartitions(), "PartitionTypes": types,
	} {
		_, err := reader.Open(ctx, "t/k=1/f", store, option)
		assert.ErrorContains(t, err, name)
	}
	for name, option := range map[string]reader.OpenOption{"Storage": store, "Cached": reader.Cached(reader.NewCache(1))} {
		_, err := reader.NewFile(ctx, bytes.NewReader(data), int64(len(data)), option)
		assert.ErrorContains(t, err, name)
	}
	for name, options := range map[string][]reader.OpenOption{
		"WithFooter": {reader.WithFooter(f.Footer())}, "PartitionBase: ": {reader.PartitionBase("u")}, "NoPartitions": {reader.NoPartitions(), types},
		"PartitionTypes": {types, reader.PartitionBase("t/k=1")}, "WithSchema": {types, reader.WithSchema(scanRows(t, d).schema)},
	} {
		_, err := reader.OpenDataset(ctx, []string{"t"}, append(options, store)...)
		assert.ErrorContains(t, err, name)
	}
	for name, option := range map[string]reader.ScanOption{"Columns": reader.Columns("nope"), "FieldIDs": reader.FieldIDs(1), "KeepRows": reader.KeepRows(nil)} {
		var errs []error
		for _, err := range d.Arrays(ctx, "id", option) {
			errs = append(errs, err)
		}
		assert.ErrorContains(t, errors.Join(errs...), name)
	}
	for name, option := range map[string]reader.ScanOption{"Limit": reader.Limit(1), "Offset": reader.Offset(1)} {
		_, err := f.Splits(ctx, 0, option)
		assert.ErrorContains(t, err, name)
	}
}

func TestNilOptionsAreIgnored(t *testing.T) {
	d := tree{"t/f": withIDs(1)}.open(t, nil, reader.WithFooter(nil), reader.Cached(nil), reader.WithSchema(nil), reader.PartitionTypes(nil), reader.Storage(nil))
	scanRows(t, d, nil, reader.Where(nil)).is(t, asRows(1))
}

func TestSplitsAddUp(t *testing.T) {
	file := counting(40, 10)
	d := tree{"t/1": file.Bytes(), "t/2": withIDs(99)}.open(t)
	splits, err := d.Splits(t.Context(), 0)
	require.NoError(t, err)
	rows := append(file.Rows(), tuple(99))
	scanRows(t, d, reader.InSplit(splits[4]), reader.InSplit(splits[3]), reader.InSplit(splits[3])).is(t, rows[30:])
	scanRows(t, fileOfBytes(t, file.Bytes()), reader.InSplit(splits[2]), reader.InSplit(splits[0]), reader.Offset(9), reader.Limit(2)).is(t, asRows(9, 20))
}

func TestAddedColumnsCanBeNamed(t *testing.T) {
	d := tree{"t/1": counting(40_000, 0).Bytes(), "t/2": withIDs(7, 8)}.open(t)
	added := func(options ...reader.ScanOption) []reader.ScanOption {
		return append(options, reader.RowNumbers("n"), reader.FileNames("f"))
	}
	aggregateRows(t, d, []string{"f"}, "count(*), max(n)", added()...).is(t, []any{tuple("t/1", 40_000, 39_999), tuple("t/2", 2, 1)})
	o := scanRows(t, d, added(reader.Columns("f", "id"), passing(t, "n IN (1, 30000)"))...).is(t, []any{tuple("t/1", 1, 1), tuple("t/1", 30_000, 30_000), tuple("t/2", 8, 1)})
	assert.EqualValues(t, 3, o.stats.Pages, "only the pages around those rows")
	o = scanRows(t, d, added(passing(t, "f LIKE '%2' AND (n = 1 OR id < 0)"))...).is(t, []any{tuple(8, 1, "t/2")})
	assert.EqualValues(t, 1, o.stats.FilesPruned)
	scanRows(t, d, added(reader.Columns("id"), passing(t, "n != id"))...).is(t, []any{tuple(7, 0, "t/2"), tuple(8, 1, "t/2")})
	scanRows(t, d, reader.Columns([]string{}...), reader.RowNumbers("id"), passing(t, "id = 8")).is(t, asRows(8, 1), "a stored column wins")
}

func TestKeysAsStructComposes(t *testing.T) {
	d := tree{"t/1": typed(arrow.MapOf(arrow.PrimitiveTypes.Int32, arrow.PrimitiveTypes.Int64), tuple(tuple(7, 1)), tuple(tuple(7, 2), tuple(8, 3)))}.open(t)
	aggregateRows(t, d, nil, "sum(x[7])", reader.KeysAsStruct()).is(t, asRows(3))
	options := []reader.ScanOption{reader.Columns("x[8]", "x[7]"), reader.KeysAsStruct()}
	s, err := d.Schema(t.Context(), options...)
	require.NoError(t, err)
	assert.True(t, s.Equal(scanRows(t, d, options...).is(t, asRows(tuple(nil, 1), tuple(3, 2))).schema))
}

func TestErrorsGiveTheirPlace(t *testing.T) {
	file := counting(3000, 2000)
	file.Layout.Checksums = true
	data := file.Bytes()
	chunk, err := fileOfBytes(t, data).Metadata().Chunk(0, 0)
	require.NoError(t, err)
	data[chunk.Offset+chunk.CompressedSize-1] ^= 1
	err = scanRows(t, tree{"t/1": data}.open(t)).fails(t, reader.ErrCorrupt).err
	place, ok := errors.AsType[*reader.Error](fmt.Errorf("wrapped: %w", err))
	require.True(t, ok)
	assert.Equal(t, tuple("t/1", 0, "id", 1, false), tuple(place.File, place.RowGroup, place.Column, place.Page, place.DictionaryPage))

	place, ok = errors.AsType[*reader.Error](scanRows(t, tree{"t/1": []byte("no"), "t/2": testfile.File{}.Bytes()}.open(t)).err)
	require.True(t, ok)
	assert.Equal(t, tuple("t/1", -1, "", -1), tuple(place.File, place.RowGroup, place.Column, place.Page))
}
