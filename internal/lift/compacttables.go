package lift

import (
	"cmp"
	"debug/elf"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/reason"
)

// The entries of AArch64's compact jump tables are a byte or two. They have no relocations, and no room for a new layout. So the
// table is found by tracing, and moved code gets a jump through a table of wide entries.
// Where the code does not check its index, the table is taken to go on for as long as
// its entries lead into the function: a case too many costs little, and one too few a crash.

const (
	// maxCompactTableRounds bounds the nesting of switches that share registers.
	maxCompactTableRounds = 8
	// maxUncheckedEntries bounds a table whose end is not known.
	maxUncheckedEntries = 1 << 13
)

// traced is the code of a compact switch, with its table.
type traced struct {
	isa.CompactJumpTable
	frag  *program.InputFragment
	table addr.Range
	// checked says that the table's end is known.
	checked bool
}

func (f *facts) isInsideCompactJump(a addr.In) bool {
	i, _ := slices.BinarySearchFunc(f.compactTables, a, func(d isa.CompactJumpTable, a addr.In) int { return cmp.Compare(d.Start, a) })
	return i > 0 && a < f.compactTables[i-1].End
}

func (l *Lifter) resolveCompactTables() error {
	p := l.p
	found := make([][]traced, len(p.Functions))
	err := parallel.EachWith(l.pool, len(found), func(_ *struct{}, i int) error {
		if f := p.Functions[i]; !slices.ContainsFunc(f.Fragments, isRestricted) {
			found[i] = l.traceCompactTables(f)
		}
		return nil
	})
	for _, t := range slices.Concat(found...) {
		p.TableAt[t.Start] = len(p.JumpTables)
		p.JumpTables = append(p.JumpTables, program.JumpTable{Range: t.table, Base: t.Base, Entry: t.Entry})
		t.frag.Bundles = append(t.frag.Bundles, program.Bundle{Range: t.Range, Wider: l.paging.Widen(t.frag.Bytes(t.Start), t.Start)})
	}
	for _, frag := range p.Fragments {
		for _, pair := range l.facts[frag.Index].relaxed {
			frag.Bundles = append(frag.Bundles, program.Bundle{Range: pair})
		}
		slices.SortFunc(frag.Bundles, func(a, b program.Bundle) int { return cmp.Compare(a.Start, b.Start) })
	}
	return err
}

// traceCompactTables gives a function the labels of its cases. Each round may show new paths to a switch.
func (l *Lifter) traceCompactTables(f *program.Function) (all []traced) {
	for _, frag := range f.Fragments {
		for _, d := range l.facts[frag.Index].compactTables {
			all = append(all, traced{CompactJumpTable: d, frag: frag})
		}
	}
	var cases []flowEdge
	for round := 0; len(all) > 0 && round < maxCompactTableRounds; round++ {
		b, before := newBody(l.p.Program, f, cases), slices.Clone(all)
		for i := range all {
			table, entries := l.paging.TraceTable(b, all[i].CompactJumpTable)
			all[i].table, all[i].checked = addr.Range{Start: table, End: table + addr.In(entries*int(all[i].Entry.Size))}, entries > 0
		}
		understood := true
		cases = nil
		for i := range all {
			jump := l.jumpOf(&all[i])
			addCase := func(to addr.In) { cases = append(cases, flowEdge{cmp.Or(jump, all[i].Start), to}) }
			entered := l.enterEntries(&all[i], all, addCase)
			understood = understood && entered && jump != 0
		}
		for _, frag := range f.Fragments {
			settleLabels(frag)
		}
		if settled := slices.Equal(before, all); settled && understood {
			return all
		} else if settled {
			break
		}
	}
	if len(all) > 0 {
		f.Fragments[0].Restrict(program.Rigid, reason.UnknownJumpTable)
	}
	return nil
}

// enterEntries makes labels of a table's cases, finds its end if that is not known, and reports whether it is understood.
func (l *Lifter) enterEntries(t *traced, all []traced, found func(addr.In)) bool {
	s, size := l.p.File.SectionAt(t.table.Start), addr.In(t.Entry.Size)
	if t.table.Start == 0 || s == nil || s.Flags&(elf.SHF_WRITE|elf.SHF_EXECINSTR) != 0 || t.table.End > s.End || s.Data == nil {
		return false
	}
	limit, tooLong := t.table.End, t.table.Start+maxUncheckedEntries*size
	if !t.checked {
		limit = min(s.End, tooLong)
		for _, other := range all {
			if other.table.Start > t.table.Start {
				limit = min(limit, other.table.Start)
			}
		}
	}
	at := t.table.Start
	for ; at+size <= limit; at += size {
		// A case that cannot happen goes to the end.
		target := t.Base + t.Entry.Distance(s.From(at))
		if t.frag.End <= target && target <= t.frag.Limit {
			continue
		}
		if !t.frag.Contains(target) || !l.isInstruction(t.frag, target) || l.facts[t.frag.Index].isInsideCompactJump(target) {
			break
		}
		t.frag.Enter(target, program.ByTable)
		found(target)
	}
	if t.checked {
		return at == limit
	}
	t.table.End = at
	return t.table.Start < at && at < tooLong
}

// jumpOf returns the indirect jump that a table look-up leads to without a branch, or 0.
func (l *Lifter) jumpOf(t *traced) addr.In {
	const maxSteps = 64
	var inst isa.Inst
	at := t.End
	for range maxSteps {
		if !t.frag.Contains(at) {
			break
		}
		l.p.Arch.Decode(t.frag.Bytes(at), at, &inst)
		switch inst.Flow {
		case isa.IndirectJump:
			return at
		case isa.Jump:
			at = inst.Target
		case isa.Plain, isa.Nop:
			at += addr.In(inst.Len)
		default:
			return 0
		}
	}
	return 0
}
