package emit

import (
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/elf/output"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/program"
)

// The old copy of a function that moves is either gone or kept. A kept copy
// stays whole and correct, with its unwind rules, so whatever still reaches it
// merely runs slower. Where there is room, its entry jumps to the new copy.

// planOldCode records in the map which old code is gone, and where kept code forwards.
func planOldCode(p *program.Plan, m *addrmap.Map) {
	kept := p.Kept(p.Moves.Has)
	for _, frag := range p.Fragments {
		if frag.KeepsAddress && p.Moves.Has(frag.Func) {
			m.Identities[frag.Start] = true
			// Whoever holds the address may patch the entry there, and calls must then see that.
			if frag == frag.Func.Fragments[0] {
				m.EntryThunks[frag.Start] = frag.Start.Unmoved()
			}
		}
		if frag.KeepsEntry && p.Moves.Has(frag.Func) {
			m.Forwarders = append(m.Forwarders, loneForwarder(p, frag, m.Entry(frag.Start)))
		}
		switch n := len(m.Vacated) - 1; {
		case !p.Moves.Has(frag.Func) || frag.IsPrefix && p.FixedEntries:
		case kept[frag.Func]:
			if r, fits := forwarder(p, frag); fits {
				m.Forwarders = append(m.Forwarders, r)
			}
		case n >= 0 && m.Vacated[n].End == frag.Start && frag.Section.Contains(frag.Start-1):
			m.Vacated[n].End = frag.Limit
		default:
			m.Vacated = append(m.Vacated, frag.Room())
		}
	}
}

// dropVacated removes the sections that an earlier rewrite added, if no code is left in them.
func dropVacated(p *program.Plan, m *addrmap.Map, img *output.Image) {
	for _, in := range p.File.AddedSections() {
		s := img.Of(in)
		// The next rewrite wants a section of this name.
		if !in.IsCode() || s.Name == ".text" || p.IsNamed(in) || len(m.FragmentsIn(s.Range())) > 0 {
			continue
		}
		if !slices.ContainsFunc(p.FragmentsIn(in.Range), func(frag *program.InputFragment) bool { return !m.IsVacated(frag.Start) || frag.KeepsEntry }) {
			img.Drop(in)
		}
	}
}

// longForwarder returns the jump that old entries get if a direct one may not reach, and else nil.
func longForwarder(p *program.Plan) *isa.Snippet {
	if p.Far == program.Near {
		return nil
	}
	return longJump(p)
}

// longJump returns a jump that has no limit of reach, or nil if a direct one has none either.
func longJump(p *program.Plan) *isa.Snippet {
	if p.Arch.Traits().BranchRange == nil {
		return nil
	}
	return p.Arch.Traits().BranchRange.LongTransfer(isa.Jump, 0, p.DemandsMarks)
}

// loneForwarder returns the bytes of a vacated entry that become a jump to its new address.
func loneForwarder(p *program.Plan, frag *program.InputFragment, to addr.Out) addr.Range {
	size := p.Arch.JumpSize(isa.Always, isa.Far)
	if long := longJump(p); long != nil && uint64(to-frag.Start.Unmoved()) >= p.Arch.Traits().Reach {
		size = len(long.Bytes)
	}
	return addr.Range{Start: frag.Start, End: frag.Start + addr.In(size)}
}

// forwarder returns the bytes of a kept entry that may become a jump: behind
// any landing mark, and before anything else that control can arrive at.
func forwarder(p *program.Plan, frag *program.InputFragment) (addr.Range, bool) {
	size := p.Arch.JumpSize(isa.Always, isa.Far)
	if long := longForwarder(p); long != nil {
		// It changes a register, as a linker's veneer would. A function that is only pointed to may have to keep that.
		if frag.RefKinds&(program.ByCall|program.ByJump|program.ByExport) == 0 {
			return addr.Range{}, false
		}
		size = len(long.Bytes)
	}
	r := p.EntryJump(frag, size)
	return r, frag.Func.Treatment == program.Free && frag == frag.Func.Fragments[0] && r.End <= frag.FirstTarget
}
