package main

import (
	"encoding/binary"
	"fmt"
	"go/token"
	"go/types"
	"log"
	"math/bits"
	"slices"
	"strings"
)

// avo knows only x86, so this file is a small stand-in: named arguments, fresh registers, labels and tables.

var text, data, declarations strings.Builder

// op emits an instruction. As in Go's assembler, the last operand is the result.
func op(name string, operands ...any) {
	spelled := make([]string, len(operands))
	for i, operand := range operands {
		if n, ok := operand.(int); ok {
			operand = fmt.Sprint("$", n)
		}
		spelled[i] = fmt.Sprint(operand)
	}
	fmt.Fprintln(&text, strings.TrimRight("\t"+name+" "+strings.Join(spelled, ", "), " "))
}

// A gp is a general register, and a vec a vector one. Each routine takes them in order, and gives none back.
type (
	gp  int
	vec int
)

func (r gp) String() string  { return fmt.Sprint("R", int(r)) }
func (v vec) String() string { return v.of(1) }

// of spells the register as elements of width bytes.
func (v vec) of(width int) string {
	return fmt.Sprintf("V%d.%s", int(v), [...]string{1: "B16", 2: "H8", 4: "S4", 8: "D2"}[width])
}

// whole spells the register as loads and stores name it.
func (v vec) whole() string { return fmt.Sprint("F", int(v)) }

func (v vec) quad(k int) string { return fmt.Sprintf("V%d.D[%d]", int(v), k) }

// list spells registers that follow each other.
func list(vs ...vec) string { return strings.ReplaceAll(fmt.Sprint(vs), " ", ", ") }

func at(base gp, offset int) string { return fmt.Sprintf("%d(%s)", offset, base) }

func shifted(r gp, width int) string {
	if width == 1 {
		return r.String()
	}
	return fmt.Sprintf("%s<<%d", r, bits.TrailingZeros(uint(width)))
}

func index(base, i gp, width int) string { return fmt.Sprintf("(%s)(%s)", base, shifted(i, width)) }

// frame is the routine being written.
var frame struct {
	offsets   map[string]int
	results   []*types.Var
	gps, vecs int
}

func newGP() gp {
	if frame.gps++; frame.gps > 16 { // The linker and the platform own those after.
		log.Fatal("out of general registers")
	}
	return gp(frame.gps - 1)
}

func newVecs(n int) (vs []vec) {
	for range n {
		vs = append(vs, vec(frame.vecs))
		frame.vecs++
	}
	if frame.vecs > 32 {
		log.Fatal("out of vector registers")
	}
	return vs
}

func newVec() vec { return newVecs(1)[0] }

// routine starts the function nameNEON, whose results are named.
func routine(name, signature, doc string) {
	name += "NEON"
	parsed, err := types.Eval(token.NewFileSet(), nil, token.NoPos, "func"+signature)
	if err != nil {
		log.Fatal(err)
	}
	s, sizes, size := parsed.Type.(*types.Signature), types.SizesFor("gc", "arm64"), 0
	frame.offsets, frame.results, frame.gps, frame.vecs = map[string]int{}, slices.Collect(s.Results().Variables()), 0, 0
	for _, v := range append(slices.Collect(s.Params().Variables()), frame.results...) {
		frame.offsets[v.Name()] = size
		size += int(sizes.Sizeof(v.Type()))
	}
	fmt.Fprintf(&declarations, "\n// %s %s\n//\n//go:noescape\nfunc %s%s\n", name, doc, name, signature)
	fmt.Fprintf(&text, "\n// func %s%s\nTEXT ·%s(SB), NOSPLIT, $0-%d\n", name, signature, name, size)
}

// fresh emits an instruction whose result is a new register.
func fresh(name string, operands ...any) gp {
	r := newGP()
	op(name, append(operands, r)...)
	return r
}

func slot(name, suffix string, offset int) string {
	return fmt.Sprintf("%s%s+%d(FP)", name, suffix, frame.offsets[name]+offset)
}

func argument(name string) gp { return fresh("MOVD", slot(name, "", 0)) }
func base(name string) gp     { return fresh("MOVD", slot(name, "_base", 0)) }
func length(name string) gp   { return fresh("MOVD", slot(name, "_len", 8)) }

// end returns the address after a slice of bytes, less a margin.
func end(name string, start gp, margin int) gp {
	r := length(name)
	op("ADD", start, r)
	if margin > 0 {
		op("SUB", margin, r)
	}
	return r
}

// finish returns from the routine.
func finish(results ...gp) {
	for i, r := range results {
		move := "MOVD"
		if frame.results[i].Type() == types.Typ[types.Bool] {
			move = "MOVB"
		}
		op(move, r, slot(frame.results[i].Name(), "", 0))
	}
	op("RET")
}

var labels int

// label returns a name that is used nowhere else.
func label(name string) string {
	labels++
	return fmt.Sprint(name, labels)
}

func place(l string) { fmt.Fprintf(&text, "\n%s:\n", l) }

// here places a new label.
func here(name string) string {
	l := label(name)
	place(l)
	return l
}

// when compares a with b, and branches.
func when(a gp, branch string, b any, to string) {
	op("CMP", b, a)
	op(branch, to)
}

// steps emits body once for each whole step, a power of two, in n. It rounds n down to that.
func steps(n gp, step int, body func()) {
	op("AND", -step, n)
	left, done := fresh("MOVD", n), label("done")
	op("CBZ", left, done)
	loop := here("loop")
	body()
	op("SUBS", step, left)
	op("BNE", loop)
	place(done)
}

var tables = map[string]string{}

// table returns the address of read-only bytes. Equal tables are stored once.
func table(size int, element func(i int) int) gp {
	content := make([]byte, size)
	for i := range content {
		content[i] = byte(element(i))
	}
	name, ok := tables[string(content)]
	if !ok {
		name = fmt.Sprintf("table%d<>", len(tables))
		tables[string(content)] = name
		data.WriteString("\n")
		for i := 0; i < size; i += 8 {
			fmt.Fprintf(&data, "DATA %s+%d(SB)/8, $%#016x\n", name, i, binary.LittleEndian.Uint64(content[i:]))
		}
		fmt.Fprintf(&data, "GLOBL %s(SB), RODATA|NOPTR, $%d\n", name, size)
	}
	return fresh("MOVD", "$"+name+"(SB)")
}

func fetch(from string) vec {
	v := newVec()
	op("FMOVQ", from, v.whole())
	return v
}

func constant(element func(i int) int) vec { return fetch(at(table(16, element), 0)) }

func everyByte(value int) vec {
	v := newVec()
	op("VMOVI", value, v)
	return v
}

func broadcast(width int, r gp) vec {
	v := newVec()
	op("VDUP", r, v.of(width))
	return v
}

// loadNext fills up to four registers, and moves p past them.
func loadNext(p gp, vs ...vec) { op("VLD1.P", at(p, 16*len(vs)), list(vs...)) }

func storeNext(p gp, vs ...vec) { op("VST1.P", list(vs...), at(p, 16*len(vs))) }

// each emits out = a name b, on elements of width bytes.
func each(name string, width int, a, b, out vec) {
	encoding, missing := encodings[name]
	if !missing {
		op("V"+name, b.of(width), a.of(width), out.of(width))
		return
	}
	size := bits.TrailingZeros(uint(width))
	if name[0] == 'F' {
		size -= 2
	}
	op("WORD", fmt.Sprintf("$%#08x // %s %s, %s, %s", encoding|size<<22|int(b)<<16|int(a)<<5|int(out), name, b.of(width), a.of(width), out.of(width)))
}

// encodings has the instructions that Go's assembler lacks, for whole registers.
var encodings = map[string]int{
	"USHL":  0x6e204400, // a shifted left by b, or right if b is negative
	"CMHS":  0x6e203c00, // a >= b, unsigned
	"FCMGE": 0x6e20e400, // a >= b, and neither is NaN
	"UQSUB": 0x6e202c00, // a - b, or zero
}

// anyBits sets r to something that is zero only if all of v is. It changes spare.
func anyBits(v vec, r, spare gp) {
	op("VMOV", v.quad(0), r)
	op("VMOV", v.quad(1), spare)
	op("ORR", spare, r)
}
