package srcline

import (
	"cmp"
	"debug/dwarf"
	"slices"
	"sort"
)

// Inlined is a call that the compiler replaced by the callee's code.
type Inlined struct {
	// Function is the callee, and CallFile and CallLine are where it was called.
	Function, CallFile string
	CallLine           int
	// Outer is the inlined call that this one lies in, or nil.
	Outer *Inlined
}

// Inlines are all inlined calls of a file, for a caller with many addresses. They are safe for concurrent use.
type Inlines struct {
	spans []span // by start, the outer first
}

type span struct {
	start, end uint64
	call       *Inlined
	outer      int // the span that was open at its start, or -1
}

// Inlines reads all inlined calls.
func (t *Table) Inlines() (*Inlines, error) {
	all := &Inlines{}
	names := map[any]string{}
	for _, u := range t.units {
		if len(u.ranges) == 0 {
			continue
		}
		if err := t.appendInlines(all, u.root, names); err != nil {
			return nil, err
		}
	}
	t.appendGoInlines(all)
	slices.SortStableFunc(all.spans, func(a, b span) int { return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(b.end, a.end)) })
	for i := range all.spans {
		all.spans[i].outer = all.holder(i-1, all.spans[i].start)
	}
	return all, nil
}

func (t *Table) appendInlines(all *Inlines, root *dwarf.Entry, names map[any]string) error {
	lines, err := t.lineReader(root)
	if lines == nil {
		return err
	}
	files := lines.Files()
	r := t.data.Reader()
	r.Seek(root.Offset)
	if _, err := r.Next(); err != nil || !root.Children {
		return err
	}
	for open := []*Inlined{nil}; len(open) > 0; {
		e, err := r.Next()
		if e == nil {
			return err
		}
		call := open[len(open)-1]
		switch e.Tag {
		case 0:
			open = open[:len(open)-1]
		case dwarf.TagSubprogram:
			call = nil
		case dwarf.TagInlinedSubroutine:
			line, _ := e.Val(dwarf.AttrCallLine).(int64)
			call = &Inlined{Function: t.calleeOf(e, names), CallLine: int(line), Outer: call}
			if n, has := e.Val(dwarf.AttrCallFile).(int64); has && uint64(n) < uint64(len(files)) && files[n] != nil {
				call.CallFile = t.pathOf(root, files[n])
			}
			ranges, err := t.data.Ranges(e)
			if err != nil {
				return err
			}
			for _, r := range ranges {
				if r[0] != 0 && r[0] < r[1] {
					all.spans = append(all.spans, span{start: r[0], end: r[1], call: call})
				}
			}
		}
		if e.Children {
			open = append(open, call)
		}
	}
	return nil
}

// calleeOf is nameOf that remembers the names by their origin.
func (t *Table) calleeOf(e *dwarf.Entry, names map[any]string) string {
	switch origin := e.Val(dwarf.AttrAbstractOrigin); origin.(type) {
	case dwarf.Offset, int64:
		if names[origin] == "" {
			names[origin] = t.nameOf(e)
		}
		return names[origin]
	}
	return t.nameOf(e)
}

// holder goes outwards from span i to the first that reaches beyond pc, or returns -1.
func (in *Inlines) holder(i int, pc uint64) int {
	for i >= 0 && in.spans[i].end <= pc {
		i = in.spans[i].outer
	}
	return i
}

// At returns the innermost inlined call that holds an address, or nil.
func (in *Inlines) At(pc uint64) *Inlined {
	after := sort.Search(len(in.spans), func(i int) bool { return in.spans[i].start > pc })
	if i := in.holder(after-1, pc); i >= 0 {
		return in.spans[i].call
	}
	return nil
}
