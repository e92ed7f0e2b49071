package isa

// Holders are the registers and stack words that hold an address, while code is followed forwards.
type Holders struct {
	Registers RegisterSet
	// spills are the latest stack words that it was stored in. Code that is not optimized needs two.
	spills [2]Spill
}

// RegisterSet has a bit for each general register, by its number in the instruction set.
type RegisterSet uint32

// Spill is the word at an offset from the stack pointer or the frame pointer.
type Spill struct {
	Base   RegisterSet
	Offset int32
}

// Empty reports whether nothing holds the address any more.
func (h *Holders) Empty() bool { return *h == Holders{} }

// Set says whether some registers now hold the address.
func (h *Holders) Set(registers RegisterSet, hold bool) {
	h.Registers &^= registers
	if hold {
		h.Registers |= registers
	}
}

// IsSpilled reports whether a stack word holds the address.
func (h *Holders) IsSpilled(s Spill) bool {
	return s.Base != 0 && (h.spills[0] == s || h.spills[1] == s)
}

// SetSpill says whether a stack word now holds the address.
func (h *Holders) SetSpill(s Spill, holds bool) {
	switch {
	case holds == h.IsSpilled(s):
	case holds:
		h.spills = [2]Spill{s, h.spills[0]}
	case h.spills[0] == s:
		h.spills = [2]Spill{h.spills[1]}
	default:
		h.spills[1] = Spill{}
	}
}

// Convention is how functions are called.
type Convention struct {
	// First and Second are the registers of those arguments, and Arguments those of all.
	First, Second, Arguments RegisterSet
	Preserved, Result        RegisterSet
}

// AddressUse is what an instruction does with an address.
type AddressUse uint8

// The uses of an address.
const (
	Passed  AddressUse = iota // copied, compared, called or left alone
	Stored                    // written to the place that the instruction's PC-relative field names
	Stepped                   // one is added or subtracted, as to walk along bytes or to test for a marker such as -1
	Offset                    // added to or subtracted from something
	Read                      // the bytes at a fixed distance from it are loaded or stored
	Indexed                   // so are bytes at a distance that varies
)

// FollowAddress says what the next few instructions in a straight line do with the address
// that the first one names: Passed, Offset or Read.
func FollowAddress(arch Reader, code []byte) AddressUse {
	const limit = 12
	var inst Inst
	holders, use := arch.Receive(code)
	for n := 1; n < limit && use < Offset && !holders.Empty(); n++ {
		arch.Decode(code, 0, &inst)
		code = code[inst.Len:]
		arch.Decode(code, 0, &inst)
		if inst.Flow == Plain {
			use = arch.Carry(code, &holders)
		} else if inst.Flow != Nop && inst.Flow != Branch && inst.Flow != LandingMark {
			break
		}
	}
	if use < Offset {
		return Passed
	}
	return min(use, Read)
}
