package lift

import (
	"github.com/gobolt/gobolt/internal/program"
)

// join makes functions of the parts. A piece that the compiler split off is
// one that nothing calls or points to, and that is entered in its middle, jumps
// into another's, or has the name of such a piece. It joins the parts that it
// shares jumps with, as long as no function gets two real entries that way.
// In validated code every piece has such a name, and all else is a function.
func (l *Lifter) join() {
	parts := l.p.Parts
	piece := make([]bool, len(parts))
	for _, k := range l.links {
		if to := l.p.PartAt(k.target); to != nil && to != k.from {
			inner := k.target != to.Start
			piece[to.Index] = piece[to.Index] || inner || isSplitName(to.Name)
			piece[k.from.Index] = piece[k.from.Index] || inner || isSplitName(k.from.Name)
		}
	}
	const entered = program.ByCall | program.ByExport | program.ByAddress
	leader := make([]int, len(parts))
	for i, part := range parts {
		leader[i] = i
		named := isSplitName(part.Name)
		piece[i] = piece[i] && !part.Unexplained && part.Ways&entered == 0 && !part.IsPrefix && (i == 0 || !parts[i-1].IsPrefix) &&
			(named || !l.p.Validated && part.Ways&program.ByPointer == 0 && !l.jumpsToSplitPiece(part))
	}
	find := func(i int) int {
		for leader[i] != i {
			leader[i] = leader[leader[i]]
			i = leader[i]
		}
		return i
	}
	for _, k := range l.links {
		to := l.p.PartAt(k.target)
		// A piece's jump to the start of a function is a tail call.
		if to == nil || to.Unexplained || k.from.Unexplained || to.IsPrefix || l.p.Validated && !isSplitName(to.Name) && !isSplitName(k.from.Name) || k.target == to.Start && !piece[to.Index] {
			continue
		}
		switch a, b := find(k.from.Index), find(to.Index); {
		case piece[b] && (!piece[a] || a < b):
			leader[b] = a
		case piece[a]:
			leader[a] = b
		}
	}
	for i, part := range parts {
		if find(i) == i && !part.IsPrefix {
			part.Func = &program.Function{Parts: parts[i : i+1 : i+1], Index: len(l.p.Functions)}
			l.p.Functions = append(l.p.Functions, part.Func)
		}
	}
	for i, part := range parts {
		if part.Func == nil && !part.IsPrefix {
			part.Func = parts[find(i)].Func
			part.Func.Parts = append(part.Func.Parts, part)
		}
	}
	for i, part := range parts {
		if part.IsPrefix {
			part.Func = parts[i+1].Func
		}
	}
	for _, k := range l.links {
		if to := l.p.PartAt(k.target); to != nil && to.Func != k.from.Func {
			to.Enter(k.target, program.ByJump)
		}
	}
}

// jumpsToSplitPiece tells the main part of a function that is only ever
// tail-called, which looks like a piece but for the names of its own pieces.
func (l *Lifter) jumpsToSplitPiece(part *program.Part) bool {
	for _, ref := range part.Refs {
		if to := l.p.PartAt(ref.Target); ref.Use == program.Jumps && to != nil && isSplitName(to.Name) {
			return true
		}
	}
	return false
}
