// Package limits holds the bounds on what a file or a request may ask of the reader.
package limits

import "cmp"

// Limits are set above what real files need. A zero field means its default. An error names the
// field that was exceeded, as in "Limits.PageBytes".
type Limits struct {
	FooterBytes int64 // the footer's size
	SchemaDepth int   // groups inside groups; at most 250, since a level is a byte
	SchemaWidth int   // elements in the schema
	PageBytes   int64 // one page, stored or decompressed
	PageValues  int   // values in one page, nulls included
	RowValues   int   // values that one row holds in one column
	FilterTerms int   // comparisons and list members in a filter
	HybridKeys  int   // distinct keys of one hybrid map
}

// OrDefault returns l with each zero field at its default.
func (l Limits) OrDefault() Limits {
	return Limits{
		FooterBytes: cmp.Or(l.FooterBytes, 512<<20),
		SchemaDepth: min(cmp.Or(l.SchemaDepth, 200), 250),
		SchemaWidth: cmp.Or(l.SchemaWidth, 1<<20),
		PageBytes:   cmp.Or(l.PageBytes, 1<<31-1),
		PageValues:  cmp.Or(l.PageValues, 1<<30),
		RowValues:   cmp.Or(l.RowValues, 1<<28),
		FilterTerms: cmp.Or(l.FilterTerms, 1<<20),
		HybridKeys:  cmp.Or(l.HybridKeys, 1<<20),
	}
}
