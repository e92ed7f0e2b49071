package lift

import (
	"cmp"
	"iter"
	"math"
	"slices"
	"sort"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/reason"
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
//     them hit the start of a fragment, provided that there is only one.
//
// If none fits, all code that the entries might name is pinned.

// maxBaseDistance is how many entries before the first that names code a base is looked for.
const maxBaseDistance = 256

// offsetEntry is a word in data that holds a distance to code.
type offsetEntry struct {
	reloc *input.Reloc
	value addr.In
	// before is the number of offsets, to code or not, that directly precede it.
	before int32
	field  isa.Field
}

// tableUse is a fragment's taking of an address that may be a jump table's.
type tableUse struct {
	table addr.In
	frag  *program.InputFragment
}

// tableUses are in the order of their tables.
type tableUses []tableUse

// of returns the uses of one address.
func (uses tableUses) of(table addr.In) tableUses {
	first := sort.Search(len(uses), func(i int) bool { return uses[i].table >= table })
	end := first
	for end < len(uses) && uses[end].table == table {
		end++
	}
	return uses[first:end]
}

// after returns the first address above a that has a use.
func (uses tableUses) after(a addr.In) addr.In {
	if i := sort.Search(len(uses), func(i int) bool { return uses[i].table > a }); i < len(uses) {
		return uses[i].table
	}
	return math.MaxUint64
}

// FindOffsets resolves the offsets to code in the given sections of data.
func (l *Lifter) FindOffsets(sections []*input.Section) {
	var uses tableUses
	for i, frag := range l.p.Fragments {
		if !l.facts[i].jumpsIndirect && !l.hasRelative(frag) {
			continue
		}
		for _, ref := range frag.Refs {
			if use := (tableUse{ref.Target, frag}); ref.Use == program.TakesAddress && (uses == nil || uses[len(uses)-1] != use) {
				uses = append(uses, use)
			}
		}
	}
	slices.SortStableFunc(uses, func(a, b tableUse) int { return cmp.Compare(a.table, b.table) })
	for _, s := range sections {
		for run := range l.offsetRuns(s) {
			l.resolveRun(run, uses)
		}
	}
}

// hasRelative reports whether a fragment jumps into the middle of another, as the fragments of a split function do.
func (l *Lifter) hasRelative(frag *program.InputFragment) bool {
	for _, ref := range frag.Refs {
		if ref.Use == program.Jumps {
			if other := l.p.FragmentAt(ref.Target); other != nil && (other.Start != ref.Target || isSplitName(other.Name)) {
				return true
			}
		}
	}
	return false
}

// offsetRuns yields the runs of adjacent offsets to code. A run is valid until the next.
func (l *Lifter) offsetRuns(s *input.Section) iter.Seq[[]offsetEntry] {
	symbols := &l.p.File.Symbols
	return func(yield func([]offsetEntry) bool) {
		relocs := l.p.Relocs(s)
		var run []offsetEntry
		var next, runEnd addr.In
		before := 0
		for i := range relocs {
			r := &relocs[i]
			kind := l.p.Arch.Reloc(r.Type())
			size := addr.In(kind.Field.Size())
			if !kind.Field.Relative() || !s.Contains(r.At) || size > s.End-r.At {
				continue
			}
			before++
			if r.At != next {
				before = 0
			}
			next = r.At + size
			value := addr.In(kind.Field.Get(s.From(r.At)))
			if kind.Class != isa.Direct || !symbols.InCode(r.Symbol()) || value != symbols.All[r.Symbol()].Value+addr.In(r.Addend)-r.At {
				continue
			}
			if r.At != runEnd {
				if !yield(run) {
					return
				}
				run = run[:0]
			}
			run = append(run, offsetEntry{r, value, int32(before), kind.Field})
			runEnd = next
		}
		yield(run)
	}
}

func (l *Lifter) resolveRun(run []offsetEntry, uses tableUses) {
	for len(run) > 0 {
		base := run[0].reloc.At
		users, nextBase := uses.of(base), uses.after(base)
		limit := sort.Search(len(run), func(i int) bool { return run[i].reloc.At >= nextBase })
		n := 0
		for ; n < limit; n++ {
			target := base + run[n].value
			user := l.tableUser(users, target)
			if user == nil {
				break
			}
			l.addOffset(run[n], target, program.ByTable)
			if !user.Contains(target) {
				l.links = append(l.links, link{user, target, program.ByTable})
			}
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

// tableUser returns the one among the fragments that take a table's address whose jump may go to target.
func (l *Lifter) tableUser(users tableUses, target addr.In) *program.InputFragment {
	for _, use := range users {
		// A case that cannot happen goes to the end.
		if user := use.frag; target == user.End || user.Contains(target) && l.isInstruction(user, target) {
			return user
		}
	}
	holder := l.p.FragmentAt(target)
	if before := l.p.FragmentAt(target - 1); before != nil && before.End == target && isSplitName(before.Name) {
		holder = before
	} else if holder == nil || !l.isInstruction(holder, target) {
		return nil
	}
	for _, use := range users {
		if user := use.frag; isSplitName(holder.Name) || isSplitName(user.Name) || jumpsInto(user, holder) || jumpsInto(holder, user) {
			return user
		}
	}
	if len(users) > 0 && holder.Start == target {
		return users[0].frag
	}
	return nil
}

func jumpsInto(from, to *program.InputFragment) bool {
	for _, ref := range from.Refs {
		if ref.Use == program.Jumps && to.Contains(ref.Target) {
			return true
		}
	}
	return false
}

func (l *Lifter) pinIfInstructions(entries []offsetEntry, base addr.In) {
	for _, e := range entries {
		if frag := l.p.FragmentAt(base + e.value); frag != nil && l.isInstruction(frag, base+e.value) {
			frag.Restrict(program.Pinned, reason.UnknownOffsetTable)
		}
	}
}

func (l *Lifter) addOffset(e offsetEntry, target addr.In, refKind program.RefKind) {
	l.p.AddPointer(e.reloc.At, target, e.field, refKind)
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
		if distance := e.reloc.At - base; distance%addr.In(e.field.Size()) != 0 || uint64(distance) > uint64(int(e.before)*e.field.Size()) {
			l.p.KeepTogether(addr.Range{Start: symbol.Value, End: symbol.Value + 1}, reason.InnerPointer)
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
		l.p.PinRange(addr.Range{Start: self - min(self, addr.In(int(e.before)*e.field.Size())), End: self + 1}, reason.UnknownOffsetTable)
		l.p.Pin(self, reason.UnknownOffsetTable)
	}
}

// onlyBase returns the one rule for the base under which all entries hit the start of a fragment.
func (l *Lifter) onlyBase(entries []offsetEntry) (func(offsetEntry) addr.In, bool) {
	var found []func(offsetEntry) addr.In
	try := func(base func(offsetEntry) addr.In) {
		for _, e := range entries {
			if frag := l.p.FragmentAt(base(e) + e.value); frag == nil || frag.Start != base(e)+e.value {
				return
			}
		}
		found = append(found, base)
	}
	first := entries[0]
	if len(entries) > 1 {
		try(func(e offsetEntry) addr.In { return e.reloc.At })
	}
	for n := range min(int(first.before), maxBaseDistance) + 1 {
		try(func(offsetEntry) addr.In { return first.reloc.At - addr.In(n*first.field.Size()) })
	}
	if len(found) != 1 {
		return nil, false
	}
	return found[0], true
}
