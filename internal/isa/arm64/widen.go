package arm64

import (
	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
)

// withAddress returns code that first puts an address in a register.
func withAddress(r register, to isa.Anchor, input addr.In, rest ...word) *isa.Snippet {
	return &isa.Snippet{
		Bytes: assemble(append([]word{opADRP.with(r, 0), opAdd.with(r, r)}, rest...)...),
		Links: []isa.Link{{Field: isa.Page, To: to, Input: input}, {Offset: instSize, Field: isa.LowBits, To: to, Input: input}},
	}
}

// Widen implements isa.PagedAddressing. A load of a vector register has no general one to spare for the address.
func (a Arch) Widen(code []byte, at addr.In) *isa.Snippet {
	if d, is := readCompactJumpTable(code, at); is {
		return d.widened()
	}
	loads := [...]word{0xb9400000, 0xf9400000, 0xb9800000} // ldr of 32 and 64 bits, ldrsw
	switch w := wordAt(code, 0); {
	case w.rd() == spOrZero:
	case w.isADR():
		return withAddress(w.rd(), isa.ToInput, w.target(at))
	case w.isLiteralLoad() && !w.isVector() && int(w.bits(30, 2)) < len(loads):
		return withAddress(w.rd(), isa.ToInput, w.target(at), loads[w.bits(30, 2)].with(w.rd(), w.rd()))
	}
	return nil
}

// returnBehindNext makes the instruction after the next the return address.
const returnBehindNext = opADR | 2<<5 | word(linkRegister)

// LongTransfer implements isa.BranchRange. A return needs no landing mark, so it reaches code that has no room for one.
func (Arch) LongTransfer(flow isa.Flow, target addr.In, unmarked bool) *isa.Snippet {
	switch {
	case flow == isa.Call && unmarked:
		return withAddress(ip0, isa.ToCallee, target, returnBehindNext, opRET.with(0, ip0))
	case flow == isa.Call:
		return withAddress(ip0, isa.ToCallee, target, opBLR.with(0, ip0))
	case unmarked:
		return withAddress(ip0, isa.ToCallee, target, opRET.with(0, ip0))
	}
	return withAddress(ip0, isa.ToCallee, target, opBR.with(0, ip0))
}

// DecodeMade implements isa.Reader.
func (a Arch) DecodeMade(code []byte, at addr.In, inst *isa.Inst) {
	a.Decode(code, at, inst)
	first, second, third := wordAt(code, 0), wordAt(code, instSize), wordAt(code, 2*instSize)
	switch {
	case inst.Flow == isa.Branch && inst.Target == at+2*instSize && second.isB():
		inst.Cond = a.Invert(inst.Cond)
		inst.Target = second.target(at + instSize)
		inst.Len = 2 * instSize
	case first.isADRP() && second.isAddLow() && second.rd() == first.rd() && second.rn() == first.rd():
		inst.Target = inst.Target + second.low()
		inst.Len = 3 * instSize
		switch inIP0 := first.rd() == ip0; {
		case inIP0 && (third == opBR.with(0, ip0) || third == opRET.with(0, ip0)):
			inst.Flow = isa.Jump
		case inIP0 && third == opBLR.with(0, ip0):
			inst.Flow = isa.Call
		case inIP0 && third == returnBehindNext && wordAt(code, 3*instSize) == opRET.with(0, ip0):
			inst.Flow, inst.Len = isa.Call, 4*instSize
		default:
			inst.TakesAddress, inst.Len = true, 2*instSize
		}
	}
}
