package plan

import (
	"fmt"
	"slices"
	"sort"

	"github.com/chevron/chevron/internal/column/predicate"
	"github.com/chevron/chevron/internal/format/footer"
	"github.com/chevron/chevron/internal/format/packed"
)

// spanGap is the number of unwanted rows that are cheaper to mask than to end a span for.
const spanGap = 8192

// Cover adds a row to ascending spans, which stay few by taking in short gaps.
func Cover(spans []Span, row int64) []Span {
	if last := len(spans) - 1; last >= 0 && row-spans[last].To < spanGap {
		spans[last].To = row + 1
		return spans
	}
	return append(spans, Span{From: row, To: row + 1})
}

// Choose keeps only the rows at some positions, or all but those. The positions are in any order.
func (f *File) Choose(positions []int64, keep bool) error {
	positions = slices.Compact(slices.Sorted(slices.Values(positions)))
	var spans []Span
	for _, row := range positions {
		if row < 0 || row >= f.Footer.NumRows {
			return fmt.Errorf("there is no row %d: the file has %d", row, f.Footer.NumRows)
		}
		spans = Cover(spans, row)
	}
	if keep {
		f.Rows = Intersect(f.Rows, spans)
	}
	if len(positions) == 0 {
		return nil
	}
	earlier := f.Mask
	f.Mask = func(bits []uint64, first int64, n int) {
		if earlier != nil {
			earlier(bits, first, n)
		}
		at, _ := slices.BinarySearch(positions, first)
		for w := range (n + 63) / 64 {
			var listed uint64
			for start := first + int64(64*w); at < len(positions) && positions[at] < start+64; at++ {
				listed |= 1 << (positions[at] - start)
			}
			if !keep {
				listed = ^listed
			}
			bits[w] &= listed
		}
	}
	return nil
}

// starts returns the offset at which each row group begins. The offsets never fall and lie in the file,
// whatever the footer says, so ranges that tile the file take each row group exactly once.
func starts(f *footer.File) []int64 {
	if file := packed.Of(f); file != nil {
		f = file.Stored
	}
	offsets := make([]int64, len(f.RowGroups))
	var at int64
	for group := range offsets {
		for leaf := range f.NumLeaves { // the first that is not under a key we lack
			if chunk, err := f.Chunk(group, leaf); err == nil {
				at = min(max(at, chunk.Start), f.Size-1)
				break
			}
		}
		offsets[group] = at
	}
	return offsets
}

// Within returns the rows of the row groups that begin in any of some ranges of bytes.
func Within(f *footer.File, ranges []footer.Range) (rows []Span) {
	offsets := starts(f)
	depth := make([]int, len(offsets)+1) // how many more ranges hold a row group than hold the one before
	for _, r := range ranges {
		from, _ := slices.BinarySearch(offsets, r.Offset)
		depth[from]++
		depth[from+sort.Search(len(offsets)-from, func(i int) bool { return offsets[from+i]-r.Offset >= r.Length })]--
	}
	held := 0
	for i, g := range f.RowGroups {
		held += depth[i]
		switch last := len(rows) - 1; {
		case held == 0 || g.NumRows == 0:
		case last >= 0 && rows[last].To == g.FirstRow:
			rows[last].To += g.NumRows
		default:
			rows = append(rows, Span{From: g.FirstRow, To: g.FirstRow + g.NumRows})
		}
	}
	return rows
}

// RuledOut reports whether statistics leave no row group of the file.
func (f *File) RuledOut() bool {
	for i := range f.Footer.RowGroups {
		if !f.rulesOut(i) {
			return false
		}
	}
	return true
}

func (f *File) rulesOut(group int) bool { return f.Verdict(group) == predicate.False }

// Verdict returns True or False if statistics decide the filter for all of a row group.
func (f *File) Verdict(group int) predicate.Op {
	if f.Filter == nil {
		return predicate.True
	}
	return f.judge(group, nil).Statistics(f.Filter.Root).Op
}

// Tile returns ranges of about target bytes in which all row groups begin that the file's rows reach and,
// if pruning, that statistics do not rule out. Row groups that claim one offset stay together.
func (f *File) Tile(target int64, pruning bool) (ranges []footer.Range) {
	offsets := append(starts(f.Footer), f.Footer.Size)
	for i := range f.Footer.RowGroups {
		g := &f.Footer.RowGroups[i]
		if len(Intersect(f.Rows, []Span{{From: g.FirstRow, To: g.FirstRow + g.NumRows}})) == 0 ||
			pruning && f.rulesOut(i) {
			continue
		}
		next, _ := slices.BinarySearch(offsets, offsets[i]+1)
		if last := len(ranges) - 1; last < 0 || offsets[next]-ranges[last].Offset > max(target, ranges[last].Length) {
			ranges = append(ranges, footer.Range{Offset: offsets[i]})
		}
		ranges[len(ranges)-1].Length = offsets[next] - ranges[len(ranges)-1].Offset
	}
	return ranges
}
