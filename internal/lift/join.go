package lift

import (
	"cmp"
	"strings"

	"github.com/gobolt/gobolt/internal/program"
)

// join makes functions of the fragments.
func (l *Lifter) join() {
	frags := l.p.Fragments
	leader := l.leaders()
	isEntry := func(i int) bool { return leader[i] == i && !frags[i].IsPrefix }
	entries := 0
	for i := range frags {
		if isEntry(i) {
			entries++
		}
	}
	functions := make([]program.Function, entries)
	l.p.Functions = make([]*program.Function, 0, entries)
	for i, frag := range frags {
		if isEntry(i) {
			frag.Func = &functions[len(l.p.Functions)]
			*frag.Func = program.Function{Fragments: frags[i : i+1 : i+1], Index: len(l.p.Functions)}
			l.p.Functions = append(l.p.Functions, frag.Func)
		}
	}
	for i, frag := range frags {
		if frag.Func == nil && !frag.IsPrefix {
			frag.Func = frags[leader[i]].Func
			frag.Func.Fragments = append(frag.Func.Fragments, frag)
		}
	}
	for i, frag := range frags {
		if frag.IsPrefix {
			frag.Func = frags[i+1].Func
		}
	}
	for _, k := range l.links {
		if to := l.p.FragmentAt(k.target); to != nil && to.Func != k.from.Func {
			to.Enter(k.target, program.ByJump)
		}
	}
}

// leaders returns for each fragment the one that holds its function's entry.
func (l *Lifter) leaders() []int {
	if !l.p.Described {
		return l.inferLeaders()
	}
	leader := make([]int, len(l.p.Fragments))
	for i, frag := range l.p.Fragments {
		leader[i] = cmp.Or(frag.Entry, frag).Index
	}
	return leader
}

// inferLeaders looks for the cold fragments that the compiler split off. Such a one is not called or
// pointed to, and is entered in its middle, jumps into another's, or has the name of one.
// It joins those that it shares jumps with, unless a function would get two entries.
func (l *Lifter) inferLeaders() []int {
	frags := l.p.Fragments
	cold := make([]bool, len(frags))
	for _, k := range l.links {
		if to := l.p.FragmentAt(k.target); to != nil && to != k.from {
			inner := k.target != to.Start
			cold[to.Index] = cold[to.Index] || inner || isSplitName(to.Name)
			cold[k.from.Index] = cold[k.from.Index] || inner || isSplitName(k.from.Name)
		}
	}
	const entered = program.ByCall | program.ByExport | program.ByAddress
	leader := make([]int, len(frags))
	for i, frag := range frags {
		leader[i] = i
		named := isSplitName(frag.Name)
		cold[i] = cold[i] && !frag.Unexplained && frag.RefKinds&entered == 0 && !frag.IsPrefix && (i == 0 || !frags[i-1].IsPrefix) &&
			(named || !l.p.Validated && frag.RefKinds&program.ByPointer == 0 && !l.jumpsToColdFragment(frag))
	}
	find := func(i int) int {
		for leader[i] != i {
			leader[i] = leader[leader[i]]
			i = leader[i]
		}
		return i
	}
	for _, k := range l.links {
		to := l.p.FragmentAt(k.target)
		if to == nil || to.Unexplained || k.from.Unexplained || to.IsPrefix {
			continue
		}
		isTailCall := k.target == to.Start && !cold[to.Index]
		// In checked code, every cold fragment has the name of one.
		if isTailCall || l.p.Validated && !isSplitName(to.Name) && !isSplitName(k.from.Name) {
			continue
		}
		switch a, b := find(k.from.Index), find(to.Index); {
		case cold[b] && (!cold[a] || a < b):
			leader[b] = a
		case cold[a]:
			leader[a] = b
		}
	}
	for i := range leader {
		leader[i] = find(i)
	}
	return leader
}

// jumpsToColdFragment tells the main part of a function that is only ever
// tail-called, which looks like a cold fragment but for the names of those that it jumps to.
func (l *Lifter) jumpsToColdFragment(frag *program.InputFragment) bool {
	for _, ref := range frag.Refs {
		if to := l.p.FragmentAt(ref.Target); ref.Use == program.Jumps && to != nil && isSplitName(to.Name) {
			return true
		}
	}
	return false
}

// isSplitName reports whether a compiler gives such a name to a cold fragment of a function.
func isSplitName(name string) bool {
	if i := strings.IndexByte(name, '.'); i >= 0 {
		name = strings.TrimRight(name[i:], ".0123456789")
		return strings.HasSuffix(name, ".cold") || strings.HasSuffix(name, ".warm") || strings.HasSuffix(name, ".__part") || name == ".eh"
	}
	return false
}
