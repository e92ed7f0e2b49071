package program

import (
	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
)

// OwnCallees are functions that a library both defines and imports, so that another file may interpose its own.
type OwnCallees struct {
	// ByEntry has them by the address of their PLT entry, and BySlot by that of their GOT slot.
	ByEntry, BySlot map[addr.In]addr.In
}

// Of returns the function that a call or jump reaches if nothing interposes, or 0 if it is none of these.
func (o OwnCallees) Of(inst *isa.Inst) addr.In {
	switch inst.Flow {
	case isa.Call, isa.Jump, isa.Branch:
		return o.ByEntry[inst.Target]
	case isa.IndirectCall, isa.IndirectJump:
		if inst.Field != isa.NoField {
			return o.BySlot[inst.Target]
		}
	}
	return 0
}

// MayBypassPLT leaves out the calls that tracers patch or know by their length,
// and those by whose names a second rewrite knows that control ends.
func MayBypassPLT(name string) bool {
	return name != "" && name != "mcount" && name != "_mcount" && name != "__fentry__" && !neverReturnsByName(name)
}
