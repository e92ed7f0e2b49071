package golang

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/elf/gobinary"
	"github.com/gobolt/gobolt/internal/table"
)

// A function that is split gets an entry in the index for each fragment, and all of them name one record. The runtime
// searches by the entries, but counts every place from the record's own entry, so a fragment must lie above that.

// index is the output's list of code, by address.
type index struct {
	text, end addr.Out
	entries   []entry
}

// entry is a fragment of the output. Its function is nil for a gap.
type entry struct {
	start addr.Out
	*function
}

// function is one that has a record.
type function struct {
	*gobinary.Fragment
	address addr.Out
	// fragments are those of the output, in order, unless all distances in it are as they were.
	fragments []*addrmap.Fragment
	// carried are its new values, which it needs if it has fragments.
	carried      *carried
	recordOffset uint32
}

// hasRecord tells the first entry of a function.
func (e entry) hasRecord() bool { return e.function != nil && e.start == e.address }

func (t *Tables) newIndex(out *table.Output) (*index, error) {
	x := &index{entries: make([]entry, 0, len(t.listed)+len(out.Map.Fragments)/4)}
	functions := make([]function, len(t.listed))
	moved := out.FragmentsByFunction()
	someStay := out.Program.SomeStay(out.Moves)
	for i := range t.listed {
		old := &t.listed[i]
		first, _ := t.find(old.Entry)
		f := &functions[first]
		if old.Start == old.Entry {
			*f = function{Fragment: old, address: out.Map.Entry(old.Entry)}
		}
		frag := out.Program.FragmentAt(old.Start)
		switch {
		case !t.moves(old):
			// Outside Go's text, foreign code needs no record.
			if someStay && old.Start == old.Entry && t.NameOf(old.Record) != gobinary.GapName {
				x.add(old.Unmoved(), f)
			}
		case !out.Moves.Has(frag.Func):
			x.add(old.Unmoved(), f)
			x.entries = append(x.entries, entry{start: frag.Limit.Unmoved()})
		case old.Start != old.Entry:
		case !out.Moves.Reshapes(frag.Func) && len(frag.Func.Fragments) == 1:
			x.add(addr.OutRange{Start: f.address, End: f.address + addr.Out(old.Size())}, f)
		default:
			f.fragments = slices.DeleteFunc(moved[frag.Func], func(fragment *addrmap.Fragment) bool { return fragment.Size() == 0 })
			if f.fragments[0].Start != f.address {
				return nil, fmt.Errorf("internal error: a part of %s lies below its entry; please report it", frag.Name)
			}
			for _, fragment := range f.fragments {
				x.add(fragment.OutRange, f)
			}
		}
	}
	if out.Map.FragmentAt(x.end-1) != nil {
		x.end += addr.Out(out.Program.FragmentGap)
	}
	x.closeSections(out)
	x.settle()
	x.text = t.Text.Unmoved()
	if !someStay {
		x.text = out.SectionAt(x.entries[0].start).Addr
	}
	if x.end-x.text > math.MaxInt32 {
		return nil, errors.New("its Go functions would lie more than 2 GiB apart; let all of them move")
	}
	return x, nil
}

// find returns the position in the input's index of the fragment that starts at an address.
func (t *Tables) find(a addr.In) (int, bool) {
	return slices.BinarySearchFunc(t.listed, a, func(f gobinary.Fragment, a addr.In) int { return cmp.Compare(f.Start, a) })
}

func (x *index) add(r addr.OutRange, f *function) {
	x.entries = append(x.entries, entry{r.Start, f})
	x.end = max(x.end, r.End)
}

// closeSections lets a gap follow each section of moved code, so that no entry reaches out of its section.
func (x *index) closeSections(out *table.Output) {
	var end addr.Out
	var gaps []entry
	for i := range out.Map.Fragments {
		if f := &out.Map.Fragments[i]; f.Size() > 0 && f.Start >= end {
			end = out.SectionAt(f.Start).Range().End
			gaps = append(gaps, entry{start: end})
		}
	}
	// An empty gap must come before the entry that starts where it does.
	x.entries = append(gaps, x.entries...)
}

// settle sorts the entries, and leaves out each gap that is empty.
func (x *index) settle() {
	slices.SortStableFunc(x.entries, func(a, b entry) int { return cmp.Compare(a.start, b.start) })
	kept := x.entries[:0]
	for i, e := range x.entries {
		isEmpty := e.start >= x.end || i+1 < len(x.entries) && x.entries[i+1].start == e.start
		if e.function != nil || !isEmpty {
			kept = append(kept, e)
		}
	}
	x.entries = kept
}
