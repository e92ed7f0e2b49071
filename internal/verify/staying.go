package verify

import (
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
)

// checkStayingCode compares the code at the old addresses.
func checkStayingCode(p *pair) error {
	gone := merged(slices.Concat(p.m.Vacated, p.m.Forwarders, p.takenPadding()))
	p.sortClaims()
	var stretches []addr.Range
	for _, s := range p.old.LoadedSections() {
		if !s.IsCode() {
			continue
		}
		if uint64(len(p.newBytes(s.Start.Unmoved()))) < s.Size() && p.isEmptied(s) {
			continue
		}
		for r := range without(s.Range, gone) {
			if p.new.BytesAt(r.Start, int(r.Size())) != nil {
				stretches = p.appendCut(stretches, r)
			} else if !p.isIdle(s, r) {
				p.differ(r.Start, "the section is gone or cut short")
			}
		}
	}
	for _, r := range p.m.Forwarders {
		var jump isa.Inst
		code := p.new.BytesAt(r.Start, int(r.Size()))
		p.arch.DecodeMade(code, r.Start, &jump)
		jumpsToNewCode := jump.Flow == isa.Jump && p.m.FragmentAt(jump.Target.Unmoved()) != nil
		if !jumpsToNewCode || !p.consistsOf(code[jump.Len:], isa.Breakpoint) || !p.reaches(jump.Target.Unmoved(), r.Start) {
			p.differ(r.Start, "the old entry does not jump to the new one")
		}
	}
	p.checked("jumps from old entries", len(p.m.Forwarders))
	p.checkVacated()
	return p.walk(len(stretches), "instructions that stay", func(w *walker, i int) {
		r := stretches[i]
		last := w.copied(r, r.Start.Unmoved(), true)
		runsIntoVacated := (last == isa.Plain || last == isa.Branch) && p.m.IsVacated(r.End)
		if runsIntoVacated && p.oldFrames.at(r.End-1) == nil && !p.kernel && p.old.SectionAt(r.End) == p.old.SectionAt(r.Start) {
			w.differ(r.End-1, "runs on into code that is gone")
		}
	})
}

// isEmptied reports whether an earlier rewrite added a section of code, and only padding is left of it.
func (p *pair) isEmptied(s *input.Section) bool {
	for r := range without(s.Range, merged(slices.Clone(p.m.Vacated))) {
		if !p.consistsOf(p.old.BytesAt(r.Start, int(r.Size())), isa.Breakpoint) {
			return false
		}
	}
	return slices.Contains(p.old.AddedSections(), s)
}

// isIdle tells the code that a Go program may lose along with its old text: traps, and a PLT without entries.
func (p *pair) isIdle(s *input.Section, r addr.Range) bool {
	if p.golang == nil {
		return false
	}
	if slots := p.old.Section(".rela.plt"); s.Name == ".plt" && slots != nil && slots.Size() == 0 {
		return true
	}
	return p.consistsOf(s.From(r.Start)[:r.Size()], isa.Breakpoint)
}

// checkVacated makes sure that old code is traps or absent, unless new code or a forwarder lies there.
func (p *pair) checkVacated() {
	trap := make([]byte, p.arch.TrapSize())
	p.arch.FillTraps(trap)
	var fragments []addr.Range
	for i := range p.m.Fragments {
		if f := &p.m.Fragments[i]; p.old.SectionAt(addr.In(f.Start)) != nil {
			fragments = append(fragments, addr.Range{Start: addr.In(f.Start), End: addr.In(f.End)})
		}
	}
	used := merged(slices.Concat(fragments, p.claimed, p.m.Forwarders))
	for _, vacated := range p.m.Vacated {
		if s := p.old.SectionAt(vacated.Start); s == nil || !s.IsCode() || vacated.End > s.End {
			p.differ(vacated.Start, "the map vacates what is not code")
			continue
		}
		for r := range without(vacated, used) {
			p.checkTraps(r, trap)
		}
	}
}

// checkTraps looks at what the output has left of a range of code.
func (p *pair) checkTraps(r addr.Range, trap []byte) {
	for _, s := range p.new.LoadedSections() {
		if !s.IsCode() || !s.Overlaps(r) {
			continue
		}
		start := max(r.Start, s.Start)
		for i, b := range s.From(start)[:min(r.End, s.End)-start] {
			if b != trap[i%len(trap)] {
				p.differ(start+addr.In(i), "the old code is not filled with traps")
				return
			}
		}
	}
}

// appendCut appends r in ranges of a size for one job, which start at functions.
func (p *pair) appendCut(jobs []addr.Range, r addr.Range) []addr.Range {
	const jobSize = 64 << 10
	for {
		i, _ := slices.BinarySearch(p.starts, r.Start+jobSize)
		if i == len(p.starts) || p.starts[i] >= r.End {
			return append(jobs, r)
		}
		jobs = append(jobs, addr.Range{Start: r.Start, End: p.starts[i]})
		r.Start = p.starts[i]
	}
}
