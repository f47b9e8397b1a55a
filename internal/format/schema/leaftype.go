package schema

import "github.com/apache/arrow-go/v18/arrow"

// Type returns the Arrow type that the leaf's own annotation gives it, before hints and options.
func (l *Leaf) Type() (arrow.DataType, error) { return leafType(l.Element) }
