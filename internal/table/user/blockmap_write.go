package user

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/format/llvmmap"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/table"
)

// blockMover finds the compiler's blocks in the output.
type blockMover struct {
	*table.Output
	fragments map[*program.Function][]*addrmap.Fragment
}

// movedBlock is a block of a function that was laid out anew.
type movedBlock struct {
	llvmmap.Block
	in       addr.Range
	out      addr.OutRange
	fragment *addrmap.Fragment
}

func (m blockMover) isReshaped(r llvmmap.Range) bool {
	frag := m.Program.FragmentAt(r.Base.Value)
	return frag != nil && m.Moves.Reshapes(frag.Func)
}

// newRanges returns an entry's ranges as they are in the output, the entry's first.
func (m blockMover) newRanges(old []llvmmap.Range) (ranges []llvmmap.Range) {
	var blocks []movedBlock
	var functions []*program.Function
	for _, r := range old {
		if !m.isReshaped(r) || r.Omitted > 0 {
			r.Base.Value = addr.In(m.Map.Entry(r.Base.Value))
			ranges = append(ranges, r)
			continue
		}
		if f := m.Program.FragmentAt(r.Base.Value).Func; !slices.Contains(functions, f) {
			functions = append(functions, f)
		}
		for _, b := range r.Blocks {
			blocks = append(blocks, movedBlock{Block: b, in: blockRange(r, b)})
		}
	}
	slices.SortStableFunc(blocks, func(a, b movedBlock) int { return cmp.Compare(a.in.Start, b.in.Start) })
	for _, f := range functions {
		for _, fragment := range m.fragments[f] {
			if !fragment.EntryThunk && !fragment.Whole {
				findBlocks(fragment, blocks)
			}
		}
	}
	entry := m.Map.Entry(old[0].Base.Value)
	ranges = append(ranges, m.gather(blocks, entry)...)
	first := slices.IndexFunc(ranges, func(r llvmmap.Range) bool { return r.Base.Value == addr.In(entry) })
	if first < 0 {
		return slices.Insert(ranges, 0, llvmmap.Range{Base: llvmmap.Address{Value: addr.In(entry)}})
	}
	ranges[0], ranges[first] = ranges[first], ranges[0]
	return ranges
}

// findBlocks gives each block that starts in a fragment the code from there on
// that stands for it. A last jump that was parted from its block belongs to none.
func findBlocks(f *addrmap.Fragment, blocks []movedBlock) {
	blockAt := func(a addr.In) (*movedBlock, addr.In) {
		next := sort.Search(len(blocks), func(i int) bool { return blocks[i].in.Start > a })
		switch {
		case next > 0 && blocks[next-1].in.Contains(a):
			return &blocks[next-1], blocks[next-1].in.End
		case next < len(blocks):
			return nil, blocks[next].in.Start
		}
		return nil, math.MaxUint64
	}
	var open *movedBlock
	for stretch := range addrmap.Carry(f.Spans, blockAt) {
		switch b, span := stretch.Value, stretch.Span; {
		case span.InSize == 0:
		case b != nil && b.in.Start == span.Origin(stretch.Start):
			b.fragment = f
			b.out.Start = stretch.Start
			if stretch.Start == span.Out {
				b.out.Start -= addr.Out(span.Lead)
			}
			if open != nil {
				open.out.End = b.out.Start
			}
			open = b
		case b != open:
			open = nil
		}
		if open != nil {
			open.out.End = stretch.End
		}
	}
}

// gather makes a range of the blocks in each fragment. One of which no code is left gets the size 0.
func (m blockMover) gather(blocks []movedBlock, entry addr.Out) (ranges []llvmmap.Range) {
	for i := range blocks {
		if b := &blocks[i]; b.fragment != nil {
			b.Flags = m.flags(b)
		} else {
			m.placeEmpty(b, entry)
		}
	}
	blocks = slices.DeleteFunc(blocks, func(b movedBlock) bool { return b.fragment == nil })
	slices.SortStableFunc(blocks, func(a, b movedBlock) int {
		return cmp.Or(cmp.Compare(a.fragment.Start, b.fragment.Start), cmp.Compare(a.out.Start, b.out.Start), cmp.Compare(a.out.End, b.out.End))
	})
	var end addr.Out
	for i, b := range blocks {
		if i == 0 || b.fragment != blocks[i-1].fragment {
			ranges = append(ranges, llvmmap.Range{Base: llvmmap.Address{Value: addr.In(b.fragment.Start)}})
			end = b.fragment.Start
		}
		start := max(b.out.Start, end)
		end = max(b.out.End, start)
		b.Offset = uint32(start - b.fragment.Start)
		b.Size = uint32(end - start)
		b.CallEnds = m.callEnds(&b, start, b.Size)
		r := &ranges[len(ranges)-1]
		r.Blocks = append(r.Blocks, b.Block)
	}
	return ranges
}

// placeEmpty puts a block of which no code is left where its control goes now,
// or failing that, at the end of the fragment with the function's entry.
func (m blockMover) placeEmpty(b *movedBlock, entry addr.Out) {
	at := m.Map.Entry(b.in.Start)
	f := m.Map.FragmentAt(at)
	if b.in.Size() == 0 || f == nil || !m.sameOwner(f, b) {
		f = m.Map.FragmentAt(entry)
		if f == nil {
			return
		}
		at = f.End
	}
	b.fragment = f
	b.out = addr.OutRange{Start: at, End: at}
}

func (m blockMover) sameOwner(f *addrmap.Fragment, b *movedBlock) bool {
	frag := m.Program.FragmentAt(b.in.Start)
	return frag != nil && frag.Func.Entry() == f.Owner
}

// flags says anew whether a block falls through, as its jumps were made anew.
func (m blockMover) flags(b *movedBlock) llvmmap.BlockFlags {
	before, _ := blockFlow(m.Program.Arch, m.File.BytesAt(b.in.Start, int(b.in.Size())))
	after, _ := blockFlow(m.Program.Arch, m.Bytes(b.out))
	if (b.Flags&llvmmap.FallsThrough != 0 || before == isa.Jump) && !after.Ends() && after != isa.Breakpoint {
		return b.Flags | llvmmap.FallsThrough
	}
	return b.Flags &^ llvmmap.FallsThrough
}

// callEnds returns where a block's calls end now, counted from start. The block has that size.
func (m blockMover) callEnds(b *movedBlock, start addr.Out, size uint32) []uint32 {
	ends := make([]uint32, len(b.CallEnds))
	var last uint32
	for i, old := range b.CallEnds {
		end := m.Map.End(b.in.Start + addr.In(old))
		// A tail call is a jump, which may have been removed or parted from its block.
		if end < start || end > start+addr.Out(size) {
			end = start + addr.Out(size)
		}
		last = max(last, uint32(end-start))
		ends[i] = last
	}
	return ends
}
