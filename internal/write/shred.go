package write

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// slot is one pair of levels on its way down the schema.
type slot struct {
	at       int32 // its index in the array at hand; -1 once a null or an empty list has ended it
	rep, def byte
}

// shred carries slots, which it owns, from an array down to each of its leaves.
func (f *File) shred(n *node, a arrow.Array, slots []slot) error {
	if extended, ok := a.(array.ExtensionArray); ok {
		a = extended.Storage()
	}
	if dictionary, ok := a.(*array.Dictionary); ok {
		for i, s := range slots {
			if s.at >= 0 && a.IsValid(int(s.at)) {
				slots[i].at = int32(dictionary.GetValueIndex(int(s.at)))
			} else if s.at >= 0 {
				if slots[i].at = -1; !n.nullable {
					return n.unexpectedNull()
				}
			}
		}
		a = dictionary.Dictionary()
	}
	if err := n.endNulls(a, slots); err != nil {
		return err
	}
	switch a := a.(type) {
	case *array.Struct:
		for i, child := range n.children {
			if err := f.shred(child, a.Field(i), slices.Clone(slots)); err != nil {
				return err
			}
		}
		return nil
	case array.ListLike:
		return f.shred(n.children[0], a.ListValues(), expand(a, slots, n.rep))
	default:
		return f.addPage(n.leaf, a, slots)
	}
}

// endNulls ends the slots that meet a null, and defines the others one level further.
func (n *node) endNulls(a arrow.Array, slots []slot) error {
	allNull, someNull := a.DataType().ID() == arrow.NULL, a.NullN() > 0
	for i, s := range slots {
		switch {
		case s.at < 0:
		case allNull || someNull && a.IsNull(int(s.at)):
			if slots[i].at = -1; !n.nullable {
				return n.unexpectedNull()
			}
		case n.nullable:
			slots[i].def++
		}
	}
	return nil
}

func (n *node) unexpectedNull() error {
	for n.leaf == nil {
		n = n.children[0]
	}
	return fmt.Errorf("column %q has a null in a field that is not nullable", strings.Join(n.leaf.path, "."))
}

// expand gives each element of each list a slot.
func expand(lists array.ListLike, slots []slot, rep byte) []slot {
	out := make([]slot, 0, len(slots))
	for _, s := range slots {
		var from, to int64
		if s.at >= 0 {
			from, to = lists.ValueOffsets(int(s.at))
		}
		if from == to {
			out = append(out, slot{-1, s.rep, s.def})
		}
		out = slices.Grow(out, int(to-from))
		for ; from < to; from++ {
			out = append(out, slot{int32(from), s.rep, s.def + 1})
			s.rep = rep
		}
	}
	return out
}
