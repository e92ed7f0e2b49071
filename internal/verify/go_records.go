package verify

import (
	"bytes"
	"math"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/gobinary"
	"github.com/gobolt/gobolt/internal/format/pclntab"
	"github.com/gobolt/gobolt/internal/parallel"
)

// goComparison is the function at hand in each file, on one thread.
type goComparison struct {
	*pair
	was, now goFunction
	// fields are the places in the input's funcdata that were checked.
	fields []addr.Range
	count  int
}

// compareGo runs job for 0 to n-1, and returns the fields that were checked.
func (p *pair) compareGo(n int, what string, job func(c *goComparison, i int)) (fields []addr.Range, err error) {
	all, err := parallel.Gather(p.pool, n, goComparison{pair: p}, job)
	for _, c := range all {
		p.checked(what, c.count)
		fields = append(fields, c.fields...)
	}
	return fields, err
}

// noRecord is in goPair.records for a function that the output lacks.
const noRecord = math.MaxUint32

// checkGoRecords finds the record of each function by its new address, and compares all but its tables of values.
func (p *pair) checkGoRecords() error {
	g := p.golang
	g.records = make([]uint32, g.was.Len())
	fields, err := p.compareGo(g.was.Len(), "records of Go functions", (*goComparison).record)
	p.checkFuncdata(merged(fields))
	p.checkForeignFunctions()
	return err
}

func (c *goComparison) record(i int) {
	g := c.golang
	e := g.was.entryAt(i)
	g.records[i] = noRecord
	if !e.record.IsGo() || e.Size() == 0 {
		return
	}
	entry := c.m.Entry(e.entry)
	if !c.now.load(g.now, addr.In(entry)) || c.now.entry != addr.In(entry) || !c.reaches(entry, e.entry) {
		c.differ(e.entry, "the Go table has no function that starts at its new address %s", entry)
		return
	}
	g.records[i] = c.now.recordAt
	if e.Start != e.entry || !c.was.load(g.was, e.entry) {
		return
	}
	c.count++
	if !describeAlike(e.record, c.now.record) {
		c.differ(e.entry, "its record in the Go table has another name, kind, size of arguments, unit or funcdata")
		return
	}
	c.deferReturn()
	c.inlineTree()
	c.wrapperInfo()
}

// describeAlike compares the fields of two records that do not depend on where the code is.
func describeAlike(was, now pclntab.Record) bool {
	const nameField, deferReturnField, unitField = 4, 12, 32
	split := func(r pclntab.Record) (fixed, funcdata []byte) {
		start := len(r.Bytes) - 4*int(r.FuncdataCount())
		return r.Bytes[:start-4*int(r.Slots()-pclntab.UnsafePoint)], r.Bytes[start:]
	}
	a, oldFuncdata := split(was)
	b, newFuncdata := split(now)
	return bytes.Equal(a[nameField:deferReturnField], b[nameField:deferReturnField]) &&
		bytes.Equal(a[unitField:], b[unitField:]) && bytes.Equal(oldFuncdata, newFuncdata)
}

// agree reports whether two places in the functions at hand have the same values in some slots.
func (c *goComparison) agree(was, now addr.In, slots ...pclntab.Slot) bool {
	for _, slot := range slots {
		a, had := c.was.runAt(slot, was)
		b, has := c.now.runAt(slot, now)
		if had && (!has || a.value != b.value) {
			return false
		}
	}
	return true
}

// deferReturn checks where the function goes on after a panic. The collector reads the stack map there too.
func (c *goComparison) deferReturn() {
	old, offset := c.was.record.DeferReturn(), c.now.record.DeferReturn()
	if old == 0 && offset == 0 {
		return
	}
	was, now := c.was.entry+addr.In(old), c.now.entry+addr.In(offset)
	if old == 0 || offset == 0 || !c.reaches(now.Unmoved(), was) || !c.agree(was, now, pclntab.FrameSize, pclntab.StackMap) {
		c.differ(was, "a recovered panic now resumes at %s, which is not its counterpart", now)
	}
}

// inlineTree checks the instructions that stand for inlined calls.
func (c *goComparison) inlineTree() {
	g := c.golang
	tree := g.was.FuncdataOf(c.was.record, pclntab.InlineTree)
	if tree == 0 || c.was.slots <= pclntab.InlineIndex {
		return
	}
	oldTree, newTree := g.was.Rest(tree), g.now.Rest(g.now.FuncdataOf(c.now.record, pclntab.InlineTree))
	parentField := addr.In(8)
	if g.was.Magic == pclntab.Go118 {
		parentField = 16
	}
	for i := range c.was.tables[pclntab.InlineIndex].Highest() + 1 {
		old, had := g.was.Magic.InlinedCall(oldTree, i)
		call, has := g.now.Magic.InlinedCall(newTree, i)
		if !had || !has {
			return // checkFuncdata says if the output is cut short
		}
		field := tree + addr.In(int(i)*len(old.Bytes)) + parentField
		c.fields = append(c.fields, addr.Range{Start: field, End: field + 4})
		was, now := c.was.entry+addr.In(old.Parent()), c.now.entry+addr.In(call.Parent())
		// A stack trace holds the address behind it, as if that were a return address.
		isFound := g.now.areOneFunction(c.now.entry, now+1) || !g.was.areOneFunction(c.was.entry, was+1)
		if !isFound || !g.now.areOneFunction(c.now.entry, now) || !c.agree(was, now, pclntab.FileNumber, pclntab.Line, pclntab.InlineIndex) {
			c.differ(was, "the inlined call that it stands for is now said to be at %s, which has another function, line or caller", now)
		}
	}
}

// wrapperInfo checks the offset by which a wrapper names the function that it wraps.
func (c *goComparison) wrapperInfo() {
	g := c.golang
	field := g.was.FuncdataOf(c.was.record, pclntab.WrapperInfo)
	wrapped := g.was.Address(uint32(g.was.Number(field, 4)))
	if field == 0 || !g.was.isEntry(wrapped) {
		return
	}
	c.fields = append(c.fields, addr.Range{Start: field, End: field + 4})
	now := g.now.Address(uint32(g.now.Number(g.now.FuncdataOf(c.now.record, pclntab.WrapperInfo), 4)))
	if now.Unmoved() != c.m.Entry(wrapped) {
		c.differ(c.was.entry, "it wraps %s, but is now said to wrap %s, which is not its counterpart", wrapped, now)
	}
}

// checkFuncdata wants all else in the funcdata to be as it was. They move with the table if they lie in it.
func (p *pair) checkFuncdata(fields []addr.Range) {
	g := p.golang
	old := addr.Range{Start: g.was.Get(g.was.Layout.Funcdata), End: g.retired.End}
	if !g.retired.Contains(old.Start) {
		p.claimed = append(p.claimed, fields...)
		return
	}
	p.claimGoWord(g.was.Place(g.was.Layout.Funcdata))
	p.claimGoWord(g.was.Place(g.was.Layout.EndTable))
	if hints := g.was.Get(gobinary.BucketsField); old.Contains(hints) {
		old.End = hints
	}
	shift := g.now.Get(g.now.Layout.Funcdata) - old.Start
	if shift%goWord != 0 || g.now.Get(g.now.Layout.EndTable) != g.now.extent().End {
		p.differ(old.Start, "the funcdata are out of alignment, or the Go table does not end where it is said to")
	}
	for r := range without(old, fields) {
		if !bytes.Equal(p.old.BytesAt(r.Start, int(r.Size())), p.new.BytesAt(r.Start+shift, int(r.Size()))) {
			p.differ(r.Start, "the copy of the funcdata at %s differs", r.Start+shift)
			return
		}
	}
}

// checkForeignFunctions makes sure that the runtime takes no code of another language, and no jump from an old entry, for Go's.
func (p *pair) checkForeignFunctions() {
	g := p.golang
	for _, start := range p.starts {
		if p.m.IsForwarder(start) || !g.was.hasCode(start) && !p.m.IsVacated(start) {
			if g.now.hasCode(start) && p.m.FragmentAt(start.Unmoved()) == nil {
				p.differ(start, "the Go table now takes this code for part of a Go function")
			}
		}
	}
}
