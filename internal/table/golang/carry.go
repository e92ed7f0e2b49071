package golang

import (
	"bytes"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/format/pclntab"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/table"
)

// carrier makes the tables of values for one function after another, reusing its buffers.
type carrier struct {
	pieces   []piece
	old, new pclntab.Runs
	encoded  []byte
	inst     isa.Inst
}

// piece is output code of the function. Its places count from the old and the new entry.
type piece struct {
	from, start, end uint32
	// One that is not copied has the values at from throughout.
	isCopied, mayBorrow bool
}

// carried are a function's new tables by slot, one after another. An empty one stands for none.
type carried struct {
	data []byte
	ends []uint32
	// offset is where data lies in the new Values.
	offset uint32
}

// redirect gives them to the copy of their function's record.
func (c *carried) redirect(r pclntab.Record) {
	var start uint32
	for slot, end := range c.ends {
		var offset uint32
		if end > start {
			offset = c.offset + start
		}
		r.SetValuesOffset(pclntab.Slot(slot), offset)
		start = end
	}
}

// carry gives each instruction the values that it had, in every slot, known or not. It also re-aims the inline tree.
func (c *carrier) carry(t *Tables, out *table.Output, f *function, tree []byte) *carried {
	c.pieces, c.encoded = c.pieces[:0], c.encoded[:0]
	for _, fragment := range f.fragments {
		for s := range fragment.Spans {
			if s.OutSize > 0 {
				start := uint32(s.Out - f.address)
				c.pieces = append(c.pieces, piece{uint32(s.In - f.Entry), start, start + s.OutSize, s.Kind == addrmap.Copied, c.mayBorrow(out, &s)})
			}
		}
	}
	ends := make([]uint32, max(f.Record.Slots(), pclntab.UnsafePoint+1))
	for slot := range pclntab.Slot(len(ends)) {
		c.old = t.AppendRuns(c.old[:0], f.Record.ValuesOffset(slot))
		if slot == pclntab.UnsafePoint {
			c.dropRestarts(t.Quantum)
		}
		if len(c.old) > 0 || slot == pclntab.UnsafePoint {
			c.carryRuns(slot)
			if len(c.old) > 0 || len(c.new) > 1 {
				c.encoded = c.new.Append(c.encoded, t.Quantum)
			}
		}
		ends[slot] = uint32(len(c.encoded))
		if slot == pclntab.InlineIndex {
			t.eachInlinedCall(tree, c.old, func(call pclntab.InlinedCall) {
				call.SetParent(uint32(out.Map.Exact(f.Entry+addr.In(call.Parent())) - f.address))
			})
		}
	}
	return &carried{data: bytes.Clone(c.encoded), ends: ends}
}

// dropRestarts replaces the runs that preemption starts again, which must neither grow nor touch each other.
// It can still stop at the first instruction of each, which may be the only place in a loop where a signal arrives.
func (c *carrier) dropRestarts(quantum uint32) {
	c.new = c.new[:0]
	for _, run := range c.old {
		if run.Value < pclntab.Unsafe {
			c.new = c.new.Extend(c.new.End()+quantum, pclntab.Safe)
			run.Value = pclntab.Unsafe
		}
		c.new = c.new.Extend(run.End, run.Value)
	}
	c.old, c.new = c.new, c.old
}

// carryRuns lets the last value of each fragment go on up to the next one.
func (c *carrier) carryRuns(slot pclntab.Slot) {
	c.new = c.new[:0]
	old := c.old.Cursor()
	for _, p := range c.pieces {
		if n := len(c.new); n > 0 {
			c.new[n-1].End = p.start
		}
		for from, at := p.from, p.start; at < p.end; {
			run, size := old.At(from), p.end-at
			if p.isCopied {
				size = min(size, run.End-from)
			}
			if p.mayBorrow && slot == pclntab.UnsafePoint {
				run.Value = pclntab.Unsafe
			}
			from, at = from+size, at+size
			c.new = c.new.Extend(at, run.Value)
		}
	}
}

// mayBorrow tells added code of several instructions. It may borrow registers, which preemption would not expect.
func (c *carrier) mayBorrow(out *table.Output, s *addrmap.Span) bool {
	if s.Kind != addrmap.Added {
		return false
	}
	out.Program.Arch.Decode(out.Bytes(s.OutRange()), 0, &c.inst)
	return uint32(c.inst.Len) != s.OutSize
}
