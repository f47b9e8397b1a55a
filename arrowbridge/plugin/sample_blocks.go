//go:build cgo

package main

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"
	"sort"

	"github.com/apache/arrow-go/v18/arrow"
)

// A shuffle cuts the rows into blocks, permutes the blocks, reads a round of them at a time into a buffer,
// and permutes the buffer's rows. Every size follows from the values and the request, and none from timing
// or from where batches end, so a seed always gives one order.
const (
	roundBlocks  = 16        // blocks that are mixed in one buffer
	bufferBytes  = 128 << 20 // or an eighth of the memory limit
	maxBlockRows = 1 << 16
	probeRows    = 64 // the first rows, which tell how large a row is

	// A block is read by listing its positions, those that the filter drops included. These bound the lists.
	maxBlockPositions = 1 << 18
	maxRoundPositions = roundBlocks * maxBlockPositions
)

// A block is the positions from first to last of a file, of which so many rows are in the result.
type block struct {
	file              string
	first, last, rows int64
}

// blocks cuts the window's rows into blocks of at most blockRows.
func (s *sampler) blocks(ctx context.Context, window span, blockRows int64) (blocks []block, err error) {
	err = s.locate(ctx, window, func(file string, positions []int64) {
		for len(positions) > 0 {
			if n := len(blocks) - 1; n < 0 || blocks[n].file != file || blocks[n].rows == blockRows ||
				positions[0] >= blocks[n].first+maxBlockPositions {
				blocks = append(blocks, block{file: file, first: positions[0]})
			}
			b := &blocks[len(blocks)-1]
			near, _ := slices.BinarySearch(positions, b.first+maxBlockPositions)
			n := min(int64(near), blockRows-b.rows)
			b.last, b.rows = positions[n-1], b.rows+n
			positions = positions[n:]
		}
	})
	return blocks, err
}

// readRound reads the first blocks, until they have roundRows, and returns the others.
func (s *sampler) readRound(ctx context.Context, blocks []block, roundRows int64, use func(arrow.RecordBatch) error) ([]block, error) {
	positions := map[string][]int64{}
	var rows, listed int64
	for len(blocks) > 0 && rows < roundRows && listed < maxRoundPositions {
		b := blocks[0]
		list := slices.Grow(positions[b.file], int(b.last-b.first+1))
		for position := b.first; position <= b.last; position++ {
			list = append(list, position)
		}
		positions[b.file] = list
		rows, listed, blocks = rows+b.rows, listed+b.last-b.first+1, blocks[1:]
	}
	return blocks, s.readAt(ctx, positions, rows, use)
}

// inOrder hands the window's rows over as they are read.
func (s *sampler) inOrder(ctx context.Context, window span) error {
	blocks, err := s.blocks(ctx, window, maxBlockPositions)
	for err == nil && len(blocks) > 0 {
		blocks, err = s.readRound(ctx, blocks, maxRoundPositions, s.forward)
	}
	return err
}

func (s *sampler) shuffle(ctx context.Context, window span) error {
	budget := max(cmp.Or(s.request.MemoryLimit/8, bufferBytes), 1)
	rowBytes, err := s.rowBytes(ctx, min(window.rows(), probeRows))
	if err != nil {
		return err
	}
	blockRows := min(max(budget/roundBlocks/rowBytes, 1), maxBlockRows)
	blocks, err := s.blocks(ctx, window, blockRows)
	if err != nil {
		return err
	}
	random := rand.New(rand.NewPCG(*s.choice.Shuffle, uint64(window.lo))) //nolint:gosec // it must be repeatable
	permute(blocks, random)

	b := buffer{sampler: s, pile: newPile(s.schema), random: random, limit: min(2*budget, 1<<30)}
	defer b.pile.clear()
	for len(blocks) > 0 {
		if blocks, err = s.readRound(ctx, blocks, roundBlocks*blockRows, b.add); err != nil {
			return err
		}
		if err := b.flush(); err != nil {
			return err
		}
	}
	return nil
}

// rowBytes returns the mean weight of the first rows.
func (s *sampler) rowBytes(ctx context.Context, rows int64) (int64, error) {
	var bytes int64
	err := s.read(ctx, s.request.within(span{0, rows}), rows, func(batch arrow.RecordBatch) error {
		bytes += weigh(batch, int(batch.NumRows()))
		return nil
	})
	return bytes / rows, err
}

// buffer gathers a round's rows. Where they are far larger than the first ones, it is emptied early, at limit.
type buffer struct {
	*sampler
	pile   *pile
	random *rand.Rand
	limit  int64
}

func (b *buffer) add(batch arrow.RecordBatch) error {
	rows := int(batch.NumRows())
	if bytes := weigh(batch, rows); b.pile.bytes+bytes < b.limit {
		b.pile.add(batch, bytes)
		return nil
	}
	filling := int64(sort.Search(rows, func(n int) bool { return b.pile.bytes+weigh(batch, n) >= b.limit }))
	first, rest := batch.NewSlice(0, filling), batch.NewSlice(filling, batch.NumRows())
	defer rest.Release()
	b.pile.add(first, 0)
	first.Release()
	if err := b.flush(); err != nil {
		return err
	}
	return b.add(rest)
}

// flush hands the buffer's rows over in a random order.
func (b *buffer) flush() error {
	if b.pile.rows == 0 {
		return nil
	}
	at := make([]int32, b.pile.rows)
	for i := range at {
		at[i] = int32(i)
	}
	permute(at, b.random)
	return b.deal(b.pile, slices.Collect(slices.Chunk(at, b.batchRows())))
}
