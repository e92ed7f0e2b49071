package lift

import (
	"strings"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/reason"
)

// Static relocations in code are checked against the decoded instructions,
// because linkers leave stale ones behind when they relax a sequence. They add
// two things to what decoding shows: that an immediate is an address, and which
// symbol an address was meant to name.

// tlsSequenceSize bounds the distance from a TLS sequence's first relocation to that of its call.
const tlsSequenceSize = 20

// hasReloc reports whether a relocation applies in or before the instruction at hand.
func (s *scanner) hasReloc() bool {
	return len(s.relocs) > 0 && s.relocs[0].At < s.at+addr.In(s.inst.Len)
}

// matchRelocs uses up the relocations of the instruction at hand, and returns
// the one for its relative field, if any.
func (s *scanner) matchRelocs() (relative *input.Reloc) {
	s.strayRelocs(s.at)
	for inst := &s.inst; s.hasReloc(); s.relocs = s.relocs[1:] {
		r := &s.relocs[0]
		kind, offset := s.p.Arch.Reloc(r.Type()), uint8(r.At-s.at)
		size := uint8(kind.Field.Size())
		switch {
		case inst.Field != isa.NoField && offset == inst.FieldOffset:
			relative = r
		case kind.Class == isa.GOTSlot && inst.Flow == isa.Jump:
			// The linker turned a jump through the GOT into a direct one, a byte further down.
		case size > 0 && offset == inst.ImmOffset && size == inst.ImmSize:
			s.operandReloc(r, kind, program.TakesAddress)
		case size > 0 && offset == inst.DispOffset && size == inst.DispSize && inst.TakesAddress:
			s.operandReloc(r, kind, program.TakesAddress)
		case size > 0 && offset == inst.DispOffset && size == inst.DispSize:
			s.operandReloc(r, kind, program.Accesses)
		default:
			s.strayReloc(r)
		}
	}
	return relative
}

// operandReloc handles a relocation on an immediate or an absolute displacement.
func (s *scanner) operandReloc(r *input.Reloc, kind isa.RelocKind, use program.Use) {
	value := addr.In(kind.Field.Get(s.frag.Bytes(r.At)))
	symbol := &s.p.File.Symbols.All[r.Symbol()]
	switch {
	case s.isStaleCall(r):
	case kind.Class == isa.Direct && !kind.Field.Relative():
		s.absoluteRef(r, kind.Field, use)
	case kind.Class == isa.GOTSlot && !s.p.PositionIndependent():
		// The linker turned a load from the GOT into an immediate.
		if value == symbol.Value {
			s.addRef(r.At, value, isa.Abs32S, use, r)
		}
	case kind.Class == isa.FromGOT && s.got != 0:
		s.addRef(r.At, s.got+value, kind.Field, program.TakesAddress, r)
	case kind.Class == isa.ToGOT:
		s.found.namesGOT = true
		s.frag.Restrict(program.Rigid, reason.GOTDistance)
		s.addRef(r.At, s.got, kind.Field, program.Accesses, r)
	default:
		s.strayReloc(r)
	}
}

// absoluteRef records an absolute address, unless the bytes show that the
// linker wrote something else: a PLT entry's address, or nothing as the loader will.
func (s *scanner) absoluteRef(r *input.Reloc, field isa.Field, use program.Use) {
	target := s.p.File.Symbols.All[r.Symbol()].Value + addr.In(r.Addend)
	if addr.In(field.Get(s.frag.Bytes(r.At))) == target {
		s.addRef(r.At, target, field, use, r)
	}
}

func (s *scanner) isStaleCall(r *input.Reloc) bool {
	symbols := &s.p.File.Symbols
	return s.lastTLS != 0 && r.At-s.lastTLS <= tlsSequenceSize &&
		strings.HasPrefix(symbols.Name(&symbols.All[r.Symbol()]), "__tls_get_addr")
}

// strayRelocs uses up the relocations before end, which belong to no instruction.
func (s *scanner) strayRelocs(end addr.In) {
	for ; len(s.relocs) > 0 && s.relocs[0].At < end; s.relocs = s.relocs[1:] {
		s.strayReloc(&s.relocs[0])
	}
}

// strayReloc handles a relocation that fits no operand: it is in data, or not understood.
func (s *scanner) strayReloc(r *input.Reloc) {
	kind := s.p.Arch.Reloc(r.Type())
	switch {
	case kind.Class == isa.TLSCall:
		s.lastTLS = r.At
	case kind.Class == isa.NoAddress && s.sure || r.Type() == 0 || s.isStaleCall(r):
	case !s.found.descended:
		s.found.undecodable = true // so look again, along the control flow
	case kind.Class == isa.Direct && !kind.Field.Relative() && int(s.frag.End-r.At) >= kind.Field.Size():
		s.absoluteRef(r, kind.Field, program.TakesAddress)
	default:
		s.frag.Restrict(program.Pinned, reason.UnknownRelocation)
		if s.p.File.Symbols.InCode(r.Symbol()) {
			target := s.p.File.Symbols.All[r.Symbol()].Value + addr.In(r.Addend)
			s.found.notes = append(s.found.notes, note{target: target, why: reason.UnknownRelocation, reloc: r})
		}
	}
}

// checkSymbol notes a reference whose relocation shows that it does not mean the code that it hits.
func (s *scanner) checkSymbol(r *input.Reloc, target addr.In) {
	symbol := &s.p.File.Symbols.All[r.Symbol()]
	switch s.p.Arch.Reloc(r.Type()).Class {
	case isa.GOTSlot:
		if !symbol.IsDefined() || symbol.Size > 0 && !symbol.IsFunc() {
			return
		}
		target = symbol.Value // what the slot holds
	case isa.Direct, isa.FromGOT:
	default:
		return
	}
	if why, suspect := s.p.Suspect(r, target); suspect {
		s.found.notes = append(s.found.notes, note{target: target, why: why, reloc: r})
	}
}
