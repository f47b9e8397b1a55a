package main

import (
	"encoding/binary"
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// An instruction is one of avo's functions, such as VPADDD. As in Go's assembler, the last operand is the result.
type instruction = func(...Op)

// binaryOp adapts the instructions that avo declares with exactly three operands.
func binaryOp(f func(a, b, out Op)) instruction {
	return func(ops ...Op) { f(ops[0], ops[1], ops[2]) }
}

var (
	and    = binaryOp(VPAND)
	andNot = binaryOp(VPANDN) // the first operand, less the bits of the second
	or     = binaryOp(VPOR)
	xor    = binaryOp(VPXOR)
)

// vec emits an instruction whose result is a new 32-byte register.
func vec(f instruction, operands ...Op) VecVirtual {
	out := YMM()
	f(append(operands, out)...)
	return out
}

// blend takes the bytes of chosen where the top bit of mask is set, and those of other elsewhere.
func blend(mask, chosen, other Op) VecVirtual {
	out := YMM()
	VPBLENDVB(mask, chosen, other, out)
	return out
}

func zeros() VecVirtual {
	out := YMM()
	VPXOR(out, out, out)
	return out
}

// broadcast fills a register with the low width bytes of r.
func broadcast(width int, r GPVirtual) VecVirtual {
	x := XMM()
	VMOVQ(r, x)
	return vec(map[int]instruction{1: VPBROADCASTB, 2: VPBROADCASTW, 4: VPBROADCASTD, 8: VPBROADCASTQ}[width], x)
}

// halves loads two separate runs of 16 bytes.
func halves(low, high Mem) VecVirtual {
	out := YMM()
	VMOVDQU(low, out.AsX())
	VINSERTI128(U8(1), high, out, out)
	return out
}

// move copies 16 or 32 bytes.
func move(size int, from, to Mem) {
	var via Register = YMM()
	if size == 16 {
		via = XMM()
	}
	VMOVDQU(from, via)
	VMOVDQU(via, to)
}

var constants = map[string]Mem{}

// table returns read-only data of count elements of width bytes. Equal tables are stored once.
func table(count, width int, element func(i int) int) Mem {
	var data []byte
	for i := range count {
		data = append(data, binary.LittleEndian.AppendUint64(nil, uint64(element(i)))[:width]...)
	}
	if _, ok := constants[string(data)]; !ok {
		constants[string(data)] = GLOBL(fmt.Sprintf("table%d", len(constants)), RODATA|NOPTR)
		for i := 0; i < len(data); i += 8 {
			DATA(i, U64(binary.LittleEndian.Uint64(data[i:])))
		}
	}
	return constants[string(data)]
}

// pattern returns 32 bytes that repeat the elements.
func pattern(width int, elements ...int) Mem {
	return table(32/width, width, func(i int) int { return elements[i%len(elements)] })
}

// perLane returns 32 bytes in which both 16-byte lanes hold the same table.
func perLane(element func(i int) int) Mem {
	return table(32, 1, func(i int) int { return element(i % 16) })
}

// gp emits a two-operand instruction whose result is a new register.
func gp(f func(from, to Op), from Op) GPVirtual {
	out := GP64()
	f(from, out)
	return out
}

// load32 loads four bytes, extended with zeros.
func load32(from Op) GPVirtual {
	out := GP64()
	MOVL(from, out.As32())
	return out
}

func number(n int) GPVirtual { return gp(MOVQ, I32(n)) }

func at(base Register, offset int) Mem { return Mem{Base: base, Disp: offset} }

func index(base, i Register, scale int) Mem { return Mem{Base: base, Index: i, Scale: uint8(scale)} }

func sum(a, b Register, offset int) GPVirtual { return gp(LEAQ, index(a, b, 1).Offset(offset)) }

func argument(name string) GPVirtual {
	out := GP64()
	Load(Param(name), out)
	return out
}

func base(name string) GPVirtual {
	out := GP64()
	Load(Param(name).Base(), out)
	return out
}

func length(name string) GPVirtual {
	out := GP64()
	Load(Param(name).Len(), out)
	return out
}

// limit returns the length of a slice, less a margin. It may be negative.
func limit(name string, margin int) GPVirtual {
	out := length(name)
	SUBQ(U32(margin), out)
	return out
}

// finish returns from the routine.
func finish(results ...Register) {
	for i, r := range results {
		Store(r, ReturnIndex(i))
	}
	VZEROUPPER()
	RET()
}

var labels int

// label returns a name that is used nowhere else.
func label(name string) LabelRef {
	labels++
	return LabelRef(fmt.Sprintf("%s%d", name, labels))
}

func place(l LabelRef) { Label(string(l)) }

// here places a new label.
func here(name string) LabelRef {
	l := label(name)
	place(l)
	return l
}

// when compares a with b, and jumps.
func when(a Op, jump func(Op), b Op, to LabelRef) {
	CMPQ(a, b)
	jump(to)
}

// steps emits a loop over i = 0, step, ... while a whole step fits in n, and returns the final i.
func steps(n GPVirtual, step int, body func(i GPVirtual)) GPVirtual {
	i, last, test := number(0), gp(LEAQ, at(n, -step)), label("test")
	JMP(test)
	loop := here("loop")
	body(i)
	ADDQ(U32(step), i)
	place(test)
	when(i, JLE, last, loop)
	return i
}

func fetch(from Mem) VecVirtual {
	out := YMM()
	VMOVDQU(from, out)
	return out
}

// lookUp replaces each byte by that entry of the table in its lane.
func lookUp(entries Mem, indices Op) VecVirtual {
	return vec(VPSHUFB, indices, fetch(entries))
}

var adds = map[int]instruction{1: VPADDB, 2: VPADDW, 4: VPADDD, 8: VPADDQ}

// running returns carry plus the running sum of v's elements, and adds their total to every element of carry.
// Any associative operation that zero leaves alone can stand for add.
func running(add instruction, width int, v, carry VecVirtual) VecVirtual {
	for shift := width; shift < 16; shift *= 2 {
		v = vec(add, v, vec(binaryOp(VPSLLDQ), U8(shift), v))
	}
	totals, swapped := vec(VPSHUFB, perLane(func(i int) int { return 16 - width + i%width }), v), YMM()
	VPERM2I128(U8(1), totals, totals, swapped)
	upper := vec(and, table(4, 8, func(i int) int { return -(i / 2) }), swapped)
	v = vec(add, carry, vec(add, upper, v))
	add(vec(add, totals, swapped), carry, carry)
	return v
}

// bothLanes loads 16 bytes into each half of a register.
func bothLanes(from Mem) VecVirtual {
	out := YMM()
	VBROADCASTI128(from, out)
	return out
}

// fold combines the four quadwords of v with f.
func fold(f instruction, v VecVirtual) VecVirtual {
	v = vec(f, v, vec(VPERMQ, U8(0b01001110), v))
	return vec(f, v, vec(VPSHUFD, U8(0b01001110), v))
}

func sumQuads(v VecVirtual) GPVirtual { return gp(VMOVQ, fold(VPADDQ, v).AsX()) }
