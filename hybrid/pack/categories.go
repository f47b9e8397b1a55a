package pack

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/chevron/chevron/internal/arrays/take"
	"github.com/chevron/chevron/internal/format/packed"
)

// categories learns the order of each ordered dictionary from the batches that pass.
type categories struct {
	packed.Categories
	last map[int]arrow.ArrayData // for each leaf, the dictionary that it had in the batch before
}

func newCategories() categories { return categories{packed.Categories{}, map[int]arrow.ArrayData{}} }

// learn visits an array whose first leaf has the given index, and returns the index after its last.
func (c categories) learn(d arrow.ArrayData, leaf int) int {
	if len(d.Children()) > 0 {
		for _, child := range d.Children() {
			leaf = c.learn(child, leaf)
		}
		return leaf
	}
	t, ok := d.DataType().(*arrow.DictionaryType)
	if !ok || !t.Ordered || c.last[leaf] == d.Dictionary() {
		return leaf + 1
	}
	if _, text := t.ValueType.(arrow.BinaryDataType); text { // no other dictionary is read back as one
		c.last[leaf] = d.Dictionary()
		c.Categories[leaf] = mergeOrders(c.Categories[leaf], textsOf(d.Dictionary()))
	}
	return leaf + 1
}

func textsOf(d arrow.ArrayData) (texts []string) {
	a := array.MakeFromData(d)
	defer a.Release()
	value := take.ValueBytes(d)
	for i := range a.Len() {
		if a.IsValid(i) {
			texts = append(texts, string(value(i)))
		}
	}
	return texts
}

// mergeOrders adds to known the values that it lacks, each before the known value that follows it in
// more. Where the two contradict each other, known stands.
func mergeOrders(known, more []string) []string {
	isKnown := make(map[string]bool, len(known))
	for _, value := range known {
		isKnown[value] = true
	}
	before := map[string][]string{}
	var waiting []string
	for _, value := range more {
		old, seen := isKnown[value]
		if old {
			before[value], waiting = append(before[value], waiting...), nil
		} else if !seen {
			isKnown[value], waiting = false, append(waiting, value)
		}
	}
	merged := make([]string, 0, len(isKnown))
	for _, value := range known {
		merged = append(append(merged, before[value]...), value)
	}
	return append(merged, waiting...)
}
