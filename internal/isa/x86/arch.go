// Package x86 is the x86-64 instruction set.
package x86

import (
	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
)

// Arch implements isa.Arch.
type Arch struct{}

// PageSize implements isa.Arch.
func (Arch) PageSize() uint64 { return 4096 }

// Name implements isa.Arch.
func (Arch) Name() string { return "x86-64" }

// Traits implements isa.Arch.
func (Arch) Traits() isa.Traits {
	return isa.Traits{Convention: convention, Align: 1, Reach: 1 << 31, Kernels: true}
}

// DecodeMade implements isa.Reader.
func (a Arch) DecodeMade(code []byte, at addr.In, inst *isa.Inst) { a.Decode(code, at, inst) }

// PLTSlot implements isa.Reader.
func (a Arch) PLTSlot(code []byte, at addr.In) addr.In {
	var inst isa.Inst
	for len(code) > 0 {
		a.Decode(code, at, &inst)
		if inst.Flow == isa.IndirectJump {
			return inst.Target
		}
		if inst.Flow == isa.Nop || inst.Flow == isa.Breakpoint || inst.Flow.Ends() {
			break
		}
		code = code[inst.Len:]
		at += addr.In(inst.Len)
	}
	return 0
}

// StackPointer implements isa.Arch.
func (Arch) StackPointer() uint64 { return 7 }
