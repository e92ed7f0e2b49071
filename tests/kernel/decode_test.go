package kernel

// The decoder is all that the checker shares with the product.

import (
	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/isa/x86"
)

type flow uint8

const (
	goesOn flow = iota
	isNop
	calls
	branches
	jumps
	traps
	stops
)

// field is a part of an instruction. Its size is 0 if there is none.
type field struct{ offset, size uint8 }

type instruction struct {
	at, target uint64
	bytes      []byte
	flow       flow
	invertible bool
	relative   field // names target
	absolute   [2]field
}

func (i instruction) next() uint64 { return i.at + uint64(len(i.bytes)) }

// condition is that of an invertible branch. Its lowest bit negates it.
func (i instruction) condition() byte { return i.bytes[i.relative.offset-1] & 0xf }

func (m *image) decode(at uint64) instruction {
	code := m.from(at)
	if len(code) == 0 {
		return instruction{at: at, bytes: []byte{0}, flow: stops}
	}
	var raw isa.Inst
	x86.Arch{}.Decode(code, addr.In(at), &raw)
	i := instruction{
		at: at, target: uint64(raw.Target), bytes: code[:raw.Len], invertible: raw.Flow == isa.Branch,
		absolute: [2]field{{raw.DispOffset, raw.DispSize}, {raw.ImmOffset, raw.ImmSize}},
	}
	if raw.Field != isa.NoField {
		i.relative = field{raw.FieldOffset, uint8(raw.Field.Size())}
	}
	switch raw.Flow {
	case isa.Nop:
		i.flow = isNop
	case isa.Call, isa.IndirectCall:
		i.flow = calls
	case isa.Branch, isa.FixedBranch:
		i.flow = branches
	case isa.Jump:
		i.flow = jumps
	case isa.Trap:
		i.flow = traps
	case isa.Invalid, isa.Breakpoint, isa.IndirectJump, isa.Return:
		i.flow = stops
	}
	return i
}
