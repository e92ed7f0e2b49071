package lift

import (
	"debug/elf"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/reason"
)

// scanner decodes one fragment after another, reusing its buffers.
type scanner struct {
	*Lifter
	frag  *program.InputFragment
	found *facts
	inst  isa.Inst
	at    addr.In
	// sure says that the bytes at hand are known to be an instruction.
	sure bool

	relocs  []input.Reloc // those not yet reached
	lastTLS addr.In       // the last relocation of class TLSCall
	refs    []program.Ref
	targets []addr.In // of the fragment's jumps within itself
	reached bitmap    // the targets, by offset
	orphans []addr.Range
	// literals are the constants in a described fragment that its instructions so far load.
	literals []addr.Range
	arena    []program.Ref
}

// scan decodes a fragment. If sure is not nil, only the instructions that it lists,
// in order, are trusted, and what lies between them may be data.
func (s *scanner) scan(l *Lifter, frag *program.InputFragment, sure []addr.In) {
	s.Lifter, s.frag, s.found = l, frag, &l.facts[frag.Index]
	clear(s.found.starts)
	*s.found = facts{starts: s.found.starts, descended: sure != nil}
	s.relocs, s.literals = nil, s.literals[:0]
	if l.isForeign(frag) {
		s.found.returns = true
		return
	}
	if !l.p.Described {
		s.relocs = input.RelocsIn(l.p.Relocs(frag.Section), frag.Range)
	}
	s.found.returns = frag.Handwritten
	s.lastTLS = 0
	s.refs, s.targets, s.orphans = s.refs[:0], s.targets[:0], s.orphans[:0]
	if sure == nil {
		s.sweep()
	} else {
		s.sweepAround(sure)
	}
	s.checkTargets()
	if s.paging != nil {
		s.finishPaged()
	}
	if len(s.arena) < len(s.refs) {
		s.arena = make([]program.Ref, max(len(s.refs), 4096))
	}
	n := copy(s.arena, s.refs)
	frag.Refs, s.arena = s.arena[:n:n], s.arena[n:]
}

// sweep takes every byte of the fragment for code.
func (s *scanner) sweep() {
	frag, inst, arch := s.frag, &s.inst, s.p.Arch
	code, starts := frag.Bytes(frag.Start), s.found.starts
	var deadSince addr.In // behind the last instruction that ends the flow, while only padding follows
	var last isa.Flow     // padding aside
	s.sure = true
	for offset := addr.In(0); int(offset) < len(code); offset += addr.In(inst.Len) {
		s.at = frag.Start + offset
		arch.Decode(code[offset:], s.at, inst)
		if len(s.literals) > 0 && s.isLiteral(s.at) {
			continue
		}
		starts.set(offset)
		if inst.Flow == isa.Nop || inst.Flow == isa.Breakpoint && deadSince != 0 {
			if s.paging != nil {
				s.takeOwnReloc() // of an instruction that the linker removed
			}
			continue
		}
		if deadSince != 0 && inst.Flow != isa.Trap {
			s.orphans = append(s.orphans, addr.Range{Start: deadSince, End: s.at})
		}
		deadSince, last = 0, inst.Flow
		if inst.Flow != isa.Plain || inst.Field != isa.NoField || s.hasReloc() || s.hasNumber() {
			s.visit()
			if inst.Flow.Ends() {
				deadSince = s.at + addr.In(inst.Len)
			}
		}
	}
	s.strayRelocs(frag.End)
	jumpsPastCall := slices.ContainsFunc(s.targets, func(t addr.In) bool { return t >= s.found.behindCall })
	if last != isa.Call || jumpsPastCall && !s.p.Validated {
		s.found.lastCall = 0
	}
	endsInTrap := inst.Flow == isa.Breakpoint
	frag.FallsTo = s.fallTarget()
	jumpsToEnd := slices.ContainsFunc(s.targets, func(t addr.In) bool { return t >= deadSince })
	frag.Falls = frag.FallsTo != 0 && !endsInTrap && (deadSince == 0 || jumpsToEnd)
}

// sweepAround decodes the sure instructions, and guesses at the bytes between them.
func (s *scanner) sweepAround(sure []addr.In) {
	frag := s.frag
	at := frag.Start
	var guessed []addr.Range
	guessUntil := func(end addr.In) {
		if at < end {
			guessed = append(guessed, addr.Range{Start: at, End: end})
		}
		for s.sure = false; at < end; at += addr.In(s.inst.Len) {
			s.at = at
			s.p.Arch.Decode(frag.Bytes(at)[:end-at], at, &s.inst)
			if s.isMarkedData(at) || s.isLiteral(at) {
				continue
			} else if s.inst.Flow != isa.Invalid {
				s.visit()
			} else {
				s.noteOverhang()
			}
		}
	}
	for _, start := range sure {
		guessUntil(start)
		s.at, s.sure = start, true
		s.p.Arch.Decode(frag.Bytes(start), start, &s.inst)
		s.found.starts.set(start - frag.Start)
		s.visit()
		at = max(at, start+addr.In(s.inst.Len))
	}
	guessUntil(frag.End)
	s.strayRelocs(frag.End)
	for _, r := range guessed {
		s.noteHiddenRefs(r)
	}
	// Instructions that overlap may share a field.
	slices.SortStableFunc(s.refs, func(a, b program.Ref) int { return int(a.Offset) - int(b.Offset) })
	s.refs = slices.CompactFunc(s.refs, func(a, b program.Ref) bool { return a.Offset == b.Offset })
	s.found.lastCall, s.found.returns = 0, true
	frag.Falls = frag.Falls && !s.isMarkedData(frag.End-1)
}

// fallTarget returns the start of the next fragment, if only nops lead there.
func (s *scanner) fallTarget() addr.In {
	if s.p.Described {
		return 0
	}
	inst := &s.inst
	for at := s.frag.End; at < s.frag.Limit; at += addr.In(inst.Len) {
		s.p.Arch.Decode(s.frag.Section.From(at), at, inst)
		if inst.Flow != isa.Nop {
			return 0
		}
	}
	if next := s.p.After(s.frag); next != nil {
		return next.Start
	}
	return 0
}

// visit takes note of the instruction at hand.
func (s *scanner) visit() {
	inst, frag := &s.inst, s.frag
	use := program.Accesses
	switch inst.Flow {
	case isa.Invalid:
		s.found.undecodable = true
		return
	case isa.Return:
		s.found.returns = true
	case isa.IndirectJump:
		s.found.jumpsIndirect = true
	case isa.Call:
		use, s.found.lastCall, s.found.behindCall = program.Calls, inst.Target, s.at+addr.In(inst.Len)
		s.found.callsItself = s.found.callsItself || inst.Target != frag.Start && frag.Contains(inst.Target)
	case isa.FixedBranch:
		frag.Restrict(program.Rigid, reason.ShortOnlyBranch)
		fallthrough
	case isa.Branch, isa.Jump:
		use = program.Jumps
	}
	if inst.TakesAddress {
		use = program.TakesAddress
	}
	if s.paging != nil {
		if !s.p.Described || !s.visitDescribedPaged() {
			s.visitPaged(use)
		}
		return
	}
	if s.hasNumber() {
		s.noteNumbers()
	}
	var reloc *input.Reloc
	if s.hasReloc() {
		reloc = s.matchRelocs()
	}
	switch {
	case inst.Field == isa.NoField:
	case use == program.Jumps && frag.Contains(inst.Target):
		s.targets = append(s.targets, inst.Target)
	case use == program.Jumps && inst.Target == frag.End && s.p.Validated && reloc == nil && !s.startsFunction(inst.Target):
		// Compilers aim jumps that cannot happen at the end.
	default:
		s.addRef(s.at+addr.In(inst.FieldOffset), inst.Target, inst.Field, use, reloc)
	}
}

// noteOverhang keeps the target of an instruction that is longer than what its symbol has left,
// such as the jump that an earlier rewrite put at the old entry of a tiny function.
func (s *scanner) noteOverhang() {
	var whole isa.Inst
	s.p.Arch.Decode(s.frag.Section.From(s.at), s.at, &whole)
	if whole.Flow != isa.Invalid && whole.Field != isa.NoField && s.at+addr.In(whole.Len) > s.frag.End {
		s.addRef(s.at, whole.Target, whole.Field, program.Jumps, nil)
	}
}

func (s *scanner) startsFunction(a addr.In) bool {
	next := s.p.FragmentAt(a)
	return next != nil && next.Start == a && !program.IsPrefixName(next.Name)
}

// addRef records a field of the instruction at hand. reloc is the relocation that vouches for it, if any.
func (s *scanner) addRef(place, target addr.In, field isa.Field, use program.Use, reloc *input.Reloc) {
	ref := program.Ref{Target: target, Offset: uint32(place - s.frag.Start), Field: field, Use: use, MaybeData: !s.sure && reloc == nil}
	ref.MaybeData = ref.MaybeData && !s.namesDescribedEntry(s.frag, target, field)
	if ref.MaybeData && (s.frag.Contains(target) && use != program.Locates || !s.isLoaded(target)) {
		return
	}
	// An immediate follows the relative field of its instruction, but is found first.
	i := len(s.refs)
	for i > 0 && s.sure && s.refs[i-1].Offset > ref.Offset {
		i--
	}
	s.refs = append(s.refs, ref)
	if i < len(s.refs)-1 {
		copy(s.refs[i+1:], s.refs[i:])
		s.refs[i] = ref
	}
	if use == program.Jumps {
		s.found.jumpsOut++
	}
	if use.Transfers() || ref.MaybeData || s.p.Described {
		return
	}
	if reloc != nil && (use != program.Locates || s.p.Arch.Reloc(reloc.Type()).Class == isa.GOTSlot) {
		s.checkSymbol(reloc, target)
	}
	isOffsetFromGOT := reloc != nil && s.p.Arch.Reloc(reloc.Type()).Class == isa.FromGOT
	isPointer := s.paging != nil && field != isa.NoField && field.IsInteger() // among the code, so no instruction
	if use == program.TakesAddress && !isOffsetFromGOT && field != isa.Page && !isPointer && s.p.FragmentAt(target) != nil {
		if how := isa.FollowAddress(s.p.Arch, s.frag.Bytes(s.at)); how != isa.Passed {
			s.found.notes = append(s.found.notes, note{target: target, use: how})
		}
	}
}

func (s *scanner) isLoaded(a addr.In) bool {
	return slices.ContainsFunc(s.p.File.Segments, func(seg input.Segment) bool {
		return seg.Type == elf.PT_LOAD && uint64(a-seg.Addr) <= seg.MemSize
	})
}

// checkTargets makes sure that the fragment's own jumps land on instructions, and keeps the orphans that none reaches.
func (s *scanner) checkTargets() {
	frag := s.frag
	frag.FirstTarget = frag.Limit
	for _, target := range s.targets {
		if !s.isInstruction(frag, target) {
			s.found.overlapping = true
		}
		if target != frag.Start {
			frag.FirstTarget = min(frag.FirstTarget, target)
		}
	}
	if len(s.orphans) == 0 {
		return
	}
	s.reached = append(s.reached[:0], make(bitmap, len(s.found.starts))...)
	for _, target := range s.targets {
		s.reached.set(target - frag.Start)
	}
	for _, orphan := range s.orphans {
		at := orphan.Start
		for at <= orphan.End && !s.reached.has(at-frag.Start) {
			at++
		}
		if at > orphan.End {
			s.found.orphans = append(s.found.orphans, orphan)
		}
	}
}
