// Package faults has the tables with which the assembly of every architecture validates UTF-8.
//
// The method is Keiser and Lemire's ("Validating UTF-8 in less than one instruction per byte"). Nearly
// every fault shows in three nibbles of two neighbouring bytes. Each kind of fault has a bit, each nibble
// looks up the kinds that it could be part of, and a bit that survives all three is a fault.
package faults

import "strings"

// A fault lists, in hexadecimal digits, the first byte's high and low nibble and the second byte's high one.
var faults = [8][3]string{
	{"cdef", anyNibble, "01234567cdef"}, // a leading byte with no continuation
	{"01234567", anyNibble, "89ab"},     // a continuation of ASCII
	{"c", "01", "89ab"},                 // two bytes where one would do
	{"e", "0", "89"},                    // three where two would
	{"e", "d", "ab"},                    // a surrogate
	{"f", "056789abcdef", "8"},          // four where three would, or past U+10FFFF
	{"f", "456789abcdef", "9ab"},        // past U+10FFFF
	{"89ab", anyNibble, "89ab"},         // two continuations: a fault unless a longer character is under way, and then required
}

const anyNibble = "0123456789abcdef"

// Possible returns the kinds of fault that a value of the k-th of the three nibbles could be part of.
func Possible(k, nibble int) (kinds int) {
	for bit, fault := range faults {
		if strings.IndexByte(fault[k], anyNibble[nibble]) >= 0 {
			kinds |= 1 << bit
		}
	}
	return kinds
}
