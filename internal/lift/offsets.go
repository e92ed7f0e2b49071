package lift

import (
	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elffile"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/program"
)

// Offsets in data: jump tables, relative vtables and self-relative pointers.
//
// An entry holds target-base. Its relocation says S+A-P, so S+A is the target
// plus the entry's distance from the base, and the base is not recorded. The
// relocations show which words are entries; the base is found in this order:
//
//  1. The nearest address before the entry that a function with an indirect
//     jump takes, if all entries up to the next such address then hit
//     instructions of that function. This is a jump table.
//  2. If the symbol is a function, the target is that function.
//  3. Any base in the run of entries, or each entry itself, under which all of
//     them hit the start of a part, provided that there is only one.
//
// If none fits, all code that the entries might name is pinned.

// maxBaseDistance is how many entries before the first that names code a base is looked for.
const maxBaseDistance = 256

// offsetEntry is a word in data that holds a distance to code.
type offsetEntry struct {
	reloc *elffile.Reloc
	field isa.Field
	value addr.In
	// before is the number of offsets, to code or not, that directly precede it.
	before int
}

// FindOffsets resolves the offsets to code in the given sections of data.
func (l *Lifter) FindOffsets(sections []*elffile.Section) {
	var runs [][]offsetEntry
	users := map[addr.In][]*program.Part{}
	for _, s := range sections {
		runs = l.appendOffsetRuns(runs, s)
	}
	for _, run := range runs {
		for _, e := range run {
			users[e.reloc.At] = nil
		}
	}
	for i, part := range l.p.Parts {
		if !l.facts[i].jumpsIndirect && !l.hasRelative(part) {
			continue
		}
		for _, ref := range part.Refs {
			if parts, isEntry := users[ref.Target]; ref.Use == program.TakesAddress && isEntry && (parts == nil || parts[len(parts)-1] != part) {
				users[ref.Target] = append(parts, part)
			}
		}
	}
	for _, run := range runs {
		l.resolveRun(run, users)
	}
}

// hasRelative reports whether a part jumps into the middle of another, as the pieces of a split function do.
func (l *Lifter) hasRelative(part *program.Part) bool {
	for _, ref := range part.Refs {
		if ref.Use == program.Jumps {
			if other := l.p.PartAt(ref.Target); other != nil && (other.Start != ref.Target || isSplitName(other.Name)) {
				return true
			}
		}
	}
	return false
}

// appendOffsetRuns finds the runs of adjacent offsets to code.
func (l *Lifter) appendOffsetRuns(runs [][]offsetEntry, s *elffile.Section) [][]offsetEntry {
	symbols := &l.p.File.Symbols
	relocs := l.p.Relocs(s)
	var next, runEnd addr.In
	before := 0
	for i := range relocs {
		r := &relocs[i]
		kind := l.p.Arch.Reloc(r.Type())
		size := addr.In(kind.Field.Size())
		if !kind.Field.Relative() || r.At < s.Start || r.At+size > s.End {
			continue
		}
		if before++; r.At != next {
			before = 0
		}
		next = r.At + size
		value := addr.In(kind.Field.Get(s.From(r.At)))
		if kind.Class != isa.Direct || !symbols.InCode(r.Symbol()) || value != symbols.All[r.Symbol()].Value+addr.In(r.Addend)-r.At {
			continue
		}
		if r.At != runEnd {
			runs = append(runs, nil)
		}
		runEnd = next
		runs[len(runs)-1] = append(runs[len(runs)-1], offsetEntry{r, kind.Field, value, before})
	}
	return runs
}

func (l *Lifter) resolveRun(run []offsetEntry, users map[addr.In][]*program.Part) {
	for len(run) > 0 {
		base, limit := run[0].reloc.At, 1
		for limit < len(run) && users[run[limit].reloc.At] == nil {
			limit++
		}
		n := 0
		for ; n < limit; n++ {
			user := l.tableUser(users[base], base+run[n].value)
			if user == nil {
				break
			}
			l.addOffset(run[n], base+run[n].value, program.ByTable)
			l.links = append(l.links, link{user, base + run[n].value, program.ByTable})
		}
		if n > 0 && n < limit && !l.p.File.Symbols.All[run[n].reloc.Symbol()].IsFunc() {
			// The table may go on with a target that was not expected.
			l.pinIfInstructions(run[n:limit], base)
		}
		if n < limit {
			l.resolveFunctionOffsets(run[n:limit])
		}
		run = run[limit:]
	}
}

// tableUser returns the one among the parts that take a table's address whose jump may go to target.
func (l *Lifter) tableUser(users []*program.Part, target addr.In) *program.Part {
	for _, user := range users {
		if target == user.End {
			return user // a case that cannot happen
		}
	}
	holder := l.p.PartAt(target)
	if before := l.p.PartAt(target - 1); before != nil && before.End == target && isSplitName(before.Name) {
		holder = before
	} else if holder == nil || !l.isInstruction(holder, target) {
		return nil
	}
	for _, user := range users {
		if holder == user || isSplitName(holder.Name) || isSplitName(user.Name) || jumpsInto(user, holder) || jumpsInto(holder, user) {
			return user
		}
	}
	if len(users) > 0 && holder.Start == target {
		return users[0]
	}
	return nil
}

func jumpsInto(from, to *program.Part) bool {
	for _, ref := range from.Refs {
		if ref.Use == program.Jumps && to.Contains(ref.Target) {
			return true
		}
	}
	return false
}

func (l *Lifter) pinIfInstructions(entries []offsetEntry, base addr.In) {
	for _, e := range entries {
		if part := l.p.PartAt(base + e.value); part != nil && l.isInstruction(part, base+e.value) {
			part.Restrict(program.Pinned, reasonOffsets)
		}
	}
}

func (l *Lifter) addOffset(e offsetEntry, target addr.In, way program.Way) {
	l.p.AddPointer(e.reloc.At, target, e.field, way)
}

// resolveFunctionOffsets handles adjacent entries that are no jump table.
func (l *Lifter) resolveFunctionOffsets(run []offsetEntry) {
	symbols := &l.p.File.Symbols
	var unnamed []offsetEntry
	for _, e := range run {
		symbol := &symbols.All[e.reloc.Symbol()]
		if symbol.IsSection() {
			unnamed = append(unnamed, e)
			continue
		}
		l.addOffset(e, symbol.Value, program.ByPointer)
		// An addend is the distance from the base, or else an offset into the function.
		base := symbol.Value - e.value
		if distance := e.reloc.At - base; distance%addr.In(e.field.Size()) != 0 || uint64(distance) > uint64(e.before*e.field.Size()) {
			l.p.KeepTogether(addr.Range{Start: symbol.Value, End: symbol.Value + 1}, reasonInnerPointer)
			if why, suspect := l.p.Suspect(e.reloc, symbol.Value+distance); suspect {
				l.p.PinSuspect(e.reloc, symbol.Value+distance, why)
			}
		}
	}
	if len(unnamed) == 0 {
		return
	}
	if base, ok := l.onlyBase(unnamed); ok {
		for _, e := range unnamed {
			l.addOffset(e, base(e)+e.value, program.ByPointer)
		}
		return
	}
	for _, e := range unnamed {
		self := e.reloc.At + e.value
		l.p.PinRange(addr.Range{Start: self - min(self, addr.In(e.before*e.field.Size())), End: self + 1}, reasonOffsets)
		l.p.Pin(self, reasonOffsets)
	}
}

// onlyBase returns the one rule for the base under which all entries hit the start of a part.
func (l *Lifter) onlyBase(entries []offsetEntry) (func(offsetEntry) addr.In, bool) {
	var found []func(offsetEntry) addr.In
	try := func(base func(offsetEntry) addr.In) {
		for _, e := range entries {
			if part := l.p.PartAt(base(e) + e.value); part == nil || part.Start != base(e)+e.value {
				return
			}
		}
		found = append(found, base)
	}
	first := entries[0]
	if len(entries) > 1 {
		try(func(e offsetEntry) addr.In { return e.reloc.At })
	}
	for n := range min(first.before, maxBaseDistance) + 1 {
		try(func(offsetEntry) addr.In { return first.reloc.At - addr.In(n*first.field.Size()) })
	}
	if len(found) != 1 {
		return nil, false
	}
	return found[0], true
}
