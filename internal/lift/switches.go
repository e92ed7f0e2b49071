package lift

import (
	"cmp"
	"debug/elf"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/program"
)

// Without relocations, a jump table is found by tracing its jump. The table is
// never changed, since where it ends is not certain. Moved code gets a copy,
// which may well be too long but is never too short: an entry that is used
// names code, so the copy goes on in both directions for as long as the words
// do, and across the markers that stand in unused slots. That does not hold for a field in an array of records, which is not copied.
// A jump that is not understood goes on in the function's old copy.

const (
	// maxTableRounds bounds the nesting of switches: a case must be known before a jump in it can be traced.
	maxTableRounds = 4
	// maxTableEntries bounds a table in each direction. One that may be longer is not copied.
	maxTableEntries = 1 << 16
	// maxMarkers bounds the unused slots in a row.
	maxMarkers = 1 << 10
)

// recovered is what was found out about a function's indirect jumps.
type recovered struct {
	tables []isa.Source
	// foreign are the cases that lie in other functions.
	foreign []addr.In
}

func (l *Lifter) recoverTables() error {
	p := l.p
	l.copies = map[addr.In]int{}
	for _, frag := range p.Fragments {
		l.facts[frag.Index].uncalled = frag.RefKinds&^(program.ByOwnJump|program.ByJump) == 0
	}
	found := make([]recovered, len(p.Functions))
	err := parallel.EachWith(l.pool, len(found), func(_ *struct{}, i int) error {
		f := p.Functions[i]
		jumps := slices.ContainsFunc(f.Fragments, func(frag *program.InputFragment) bool { return l.facts[frag.Index].jumpsIndirect })
		if jumps && !slices.ContainsFunc(f.Fragments, isRestricted) {
			found[i] = l.traceTables(f)
		}
		return nil
	})
	for i, r := range found {
		for _, target := range r.foreign {
			frag := p.FragmentAt(target)
			frag.Enter(target, program.ByTable|program.ByJump)
			settleLabels(frag)
		}
		for _, source := range r.tables {
			l.copyTable(p.Functions[i], source)
		}
	}
	return err
}

// traceTables gives a function the labels of its tables.
func (l *Lifter) traceTables(f *program.Function) (r recovered) {
	seen, hasCases := map[addr.In]bool{}, map[addr.In]bool{}
	var sources []isa.Source
	for round, grew := 0, true; grew && round < maxTableRounds; round++ {
		_, sources = traceJumps(l.p.Program, f)
		grew = false
		for _, source := range sources {
			if l.isCopyable(f, source) && !seen[source.Table] {
				seen[source.Table], grew = true, true
				hasCases[source.Table] = l.enterCases(f, source, &r)
			}
		}
		for _, frag := range f.Fragments {
			settleLabels(frag)
		}
		grew = grew && len(sources) > 1
	}
	understood := true
	for _, source := range sources {
		if l.isCopyable(f, source) && hasCases[source.Table] {
			r.tables = append(r.tables, source)
		} else if source.Kind != isa.CompactTable && (source.Kind != isa.Pointer || !l.p.PositionIndependent()) {
			understood = false
		}
	}
	// Such a jump may share a register with one that is understood.
	if slices.ContainsFunc(sources, func(s isa.Source) bool { return s.Kind == isa.Computed }) {
		r.tables = slices.DeleteFunc(r.tables, func(s isa.Source) bool { return len(s.Namers) > 1 })
	}
	if entry := f.Fragments[0]; !understood && (l.HasUnreachedCode(entry) || len(f.Fragments) > 1) {
		entry.FirstTarget = min(entry.FirstTarget, l.firstPossibleCase(entry))
	}
	return r
}

// firstPossibleCase returns the first place after the entry that only an indirect jump can lead to, or that follows one.
func (l *Lifter) firstPossibleCase(frag *program.InputFragment) addr.In {
	var inst isa.Inst
	at := frag.Start
	for ; at < frag.End && !inst.Flow.Ends() && inst.Flow != isa.Branch; at += addr.In(inst.Len) {
		l.p.Arch.Decode(frag.Bytes(at), at, &inst)
	}
	return at
}

func (l *Lifter) isCopyable(f *program.Function, source isa.Source) bool {
	if s := l.p.File.SectionAt(source.Table); s == nil || s.Flags&(elf.SHF_WRITE|elf.SHF_EXECINSTR) != 0 || source.Strided {
		return false
	}
	if source.Kind == isa.RelativeTable {
		return source.Base == source.Table
	}
	// A label that is loaded from the copy would differ from one that code holds.
	guessed := slices.ContainsFunc(f.Fragments, func(frag *program.InputFragment) bool { return l.facts[frag.Index].labelMayBeNamed })
	return source.Kind == isa.AbsoluteTable && !l.p.PositionIndependent() && !guessed
}

func entryField(source isa.Source) isa.Field {
	if source.Kind == isa.RelativeTable {
		return isa.Rel32
	}
	return isa.Abs64
}

// entryAt returns what the word at an address would name as an entry, and whether it can be one. A hole names 0.
func (l *Lifter) entryAt(source isa.Source, at addr.In) (target addr.In, possible bool) {
	field := entryField(source)
	home := l.p.File.SectionAt(source.Table)
	if !home.Contains(at) || home.End-at < addr.In(field.Size()) {
		return 0, false
	}
	target = addr.In(field.Get(home.From(at)))
	if target == 0 {
		return 0, true
	}
	if source.Kind == isa.RelativeTable {
		target += source.Base
	}
	frag := l.p.FragmentAt(target)
	if frag == nil {
		s := l.p.File.SectionAt(target - 1)
		return target, s != nil && s.IsCode()
	}
	return target, target >= frag.End || l.facts[frag.Index].descended || l.isInstruction(frag, target)
}

// enterCases makes labels of a table's entries, up to the first that is surely another function's.
// It reports whether any lies inside f: a table of whole functions is no switch.
func (l *Lifter) enterCases(f *program.Function, source isa.Source, r *recovered) (inside bool) {
	size := addr.In(entryField(source).Size())
	for at := source.Table; at < source.Table+maxTableEntries*size; at += size {
		target, possible := l.entryAt(source, at)
		switch frag := l.p.FragmentAt(target); {
		case !possible:
			next := l.behindMarkers(f, source, at, size)
			if next == at {
				return inside
			}
			at = next - size
		case frag == nil || target >= frag.End:
		case frag.Func == f:
			frag.Enter(target, program.ByTable)
			inside = inside || target != f.Fragments[0].Start
		case frag.Framed && !l.facts[frag.Index].jumpsIndirect && !l.facts[frag.Index].descended && l.facts[frag.Index].uncalled:
			r.foreign = append(r.foreign, target) // a cold fragment that never jumps back
		default:
			return inside
		}
	}
	return inside
}

// copyTable has the instructions that name a table name its copy.
func (l *Lifter) copyTable(f *program.Function, source isa.Source) {
	p := l.p
	index, known := l.copies[source.Table]
	table := program.JumpTable{Range: addr.Range{Start: source.Table, End: source.Table}}
	if source.Kind == isa.RelativeTable {
		table.Base = source.Base
	}
	if known && p.JumpTables[index].Base != table.Base {
		return
	} else if known {
		table = p.JumpTables[index]
	}
	extent, bounded := l.extentOf(f, source, table.Range)
	if !bounded {
		return
	}
	if !known {
		index = len(p.JumpTables)
		p.JumpTables = append(p.JumpTables, table)
	}
	p.JumpTables[index].Range, l.copies[source.Table] = extent, index
	// Addresses mean the same wherever they lie, so adjacent tables of them share a copy.
	for at := extent.Start; table.Base == 0 && extent != table.Range && at < extent.End; at += pointerSize {
		l.copies[at] = index
	}
	refs := make([]program.Ref, len(source.Namers))
	for i, at := range source.Namers {
		var fits bool
		refs[i], fits = l.namingField(at, p.JumpTables[index].Range)
		if !fits {
			return
		}
	}
	for i, ref := range refs {
		frag := p.FragmentAt(source.Namers[i])
		n, has := slices.BinarySearchFunc(frag.Refs, ref.Offset, func(r program.Ref, offset uint32) int { return cmp.Compare(r.Offset, offset) })
		if has {
			frag.Refs[n].ToCopy = true
		} else {
			frag.Refs = slices.Insert(frag.Refs, n, ref)
		}
		p.TableAt[frag.PlaceOf(ref)] = index
	}
}

// extentOf grows what is known of a function's table in both directions.
func (l *Lifter) extentOf(f *program.Function, source isa.Source, known addr.Range) (r addr.Range, bounded bool) {
	size := addr.In(entryField(source).Size())
	before, boundedBelow := l.tableEnd(f, source, known.Start-size, -size)
	end, boundedAbove := l.tableEnd(f, source, known.End, size)
	// The code may load a marker from either end, to compare it.
	r = addr.Range{Start: l.behindRepeats(source, before, -size) + size, End: l.behindRepeats(source, end, size)}
	if known.Size() > 0 && before == known.Start-size && end == known.End {
		r = known
	}
	return r, end > source.Table && boundedBelow && boundedAbove
}

// tableEnd returns the first word from one on, in steps up or down, that is neither an entry nor a marker between entries.
func (l *Lifter) tableEnd(f *program.Function, source isa.Source, at, step addr.In) (end addr.In, bounded bool) {
	for range maxTableEntries {
		if _, possible := l.entryAt(source, at); possible {
			at += step
		} else if next := l.behindMarkers(f, source, at, step); next != at {
			at = next
		} else {
			return at, true
		}
	}
	return at, false
}

// behindMarkers returns the next word that is a case of f, if only words that lead nowhere near code lie before it; or else at.
func (l *Lifter) behindMarkers(f *program.Function, source isa.Source, at, step addr.In) addr.In {
	for n, next := 0, at; n < maxMarkers; n, next = n+1, next+step {
		target, possible := l.entryAt(source, next)
		frag := l.p.FragmentAt(target)
		switch {
		case possible && frag != nil && frag.Func == f:
			return next
		case target == 0 && !possible, source.Kind == isa.RelativeTable && l.p.File.TouchesCode(target):
			return at
		}
	}
	return at
}

// behindRepeats returns the first word from one on that differs from it, and is not small like a marker.
func (l *Lifter) behindRepeats(source isa.Source, at, step addr.In) addr.In {
	const smallest, largest = -4096, 4096
	field, home := entryField(source), l.p.File.SectionAt(source.Table)
	first := l.p.File.BytesAt(at, field.Size())
	for n := 0; n < maxMarkers && home.Contains(at) && home.Contains(at+addr.In(field.Size())-1); n++ {
		if value := field.Get(home.From(at)); value != field.Get(first) && (value < smallest || value > largest) {
			break
		}
		at += step
	}
	return at
}

// namingField returns the field by which the instruction at an address names a place in a table.
func (l *Lifter) namingField(at addr.In, table addr.Range) (program.Ref, bool) {
	frag := l.p.FragmentAt(at)
	var inst isa.Inst
	l.p.Arch.Decode(frag.Bytes(at), at, &inst)
	offset := uint32(at - frag.Start)
	if inst.Field != isa.NoField {
		return program.Ref{Target: inst.Target, Offset: offset + uint32(inst.FieldOffset), Field: inst.Field, ToCopy: true}, table.Contains(inst.Target)
	}
	for _, operand := range numbersOf(&inst) {
		if operand.field == isa.NoField {
			continue
		}
		if target := addr.In(operand.field.Get(frag.Bytes(at)[operand.offset:])); table.Contains(target) {
			return program.Ref{Target: target, Offset: offset + uint32(operand.offset), Field: operand.field, Use: program.Accesses, ToCopy: true}, true
		}
	}
	return program.Ref{}, false
}
