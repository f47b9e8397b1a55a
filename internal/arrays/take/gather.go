package take

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/chevron/chevron/internal/base/pool"
)

// Pick is a row of one of several arrays.
type Pick struct{ Part, Row int32 }

// Gather returns rows of one or more arrays of one type. It treats views and dictionaries as Concat does, but
// unordered dictionaries that are too large to merge keep only the values of these rows.
func Gather(parts []arrow.ArrayData, rows []Pick, mem *pool.Pool) (arrow.ArrayData, error) {
	var p picks
	p.reserve(len(rows), mem)
	defer p.release()
	for _, pick := range rows {
		p.add(int(pick.Part), int(pick.Row), 1)
	}
	return (&taker{mem: mem, ownViews: true, dropsUnused: true}).take(parts[0].DataType(), parts, &p)
}
