package coverage

import (
	"cmp"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/lift"
	"github.com/gobolt/gobolt/internal/profile"
	"github.com/gobolt/gobolt/internal/program"
)

// An exact profile has a record for every edge and every call. So the code up
// to a call ran as often as that call was made, and the code behind a block's
// last call as often as the block was left. Neither assumes that a call returns.
// Where control leaves for no known place, as by a return, the census has the count.

// counter counts one function after another, reusing its buffers.
type counter struct {
	p       *program.Program
	records *records
	f       *Function

	builder  lift.Builder
	blocks   []Block
	branches []Branch
	implied  []bool // by block of the graph
	inst     isa.Inst
}

func (c *counter) leaveUnknown(code *program.Function, why string) {
	c.f.WhyUnknown = why
	for _, frag := range code.Fragments {
		c.f.Blocks = append(c.f.Blocks, c.whole(frag, frag.Range))
	}
}

func (c *counter) whole(frag *program.InputFragment, r addr.Range) Block {
	block := Block{Range: r}
	for at := r.Start; at < r.End; block.Instructions++ {
		at = decode(c.p, frag, at, r.End, &c.inst)
	}
	return block
}

func (c *counter) count(code *program.Function) {
	c.f.EntriesKnown = true
	c.f.BlocksKnown = true
	c.blocks = c.blocks[:0]
	c.branches = c.branches[:0]
	graph := c.builder.Sketch(c.p, code)
	c.findImplied(graph)
	for id := range graph.Blocks {
		b := &graph.Blocks[id]
		if b.Added {
			continue
		}
		first := len(c.blocks)
		c.countBlock(graph.Fragments[b.Fragment], b)
		for i := first; i < len(c.blocks); i++ {
			c.blocks[i].IsImplied = c.implied[id] || c.startsAgain(graph, b) || c.recovers(b)
		}
	}
	c.f.Blocks = slices.Clone(c.blocks)
	c.f.Branches = slices.Clone(c.branches)
}

// countBlock cuts a block of the graph behind each call, and counts the pieces.
func (c *counter) countBlock(frag *program.InputFragment, b *program.Block) {
	code := b.Code()
	ahead := c.records.from(addr.Range{Start: b.Start, End: b.End()})
	goesOn := b.Exit == program.Branch || b.Exit == program.Goto && b.JumpSize == 0
	var fell uint64 // how often control went on behind the block
	piece := Block{Range: addr.Range{Start: b.Start}, Count: c.records.arrivals[b.Start]}
	for at := b.Start; at < code.End; {
		end := decode(c.p, frag, at, code.End, &c.inst)
		flow := c.inst.Flow
		isLast := end == code.End
		piece.Instructions++
		var taken uint64
		for ; len(ahead) > 0 && ahead[0].From < end; ahead = ahead[1:] {
			t := ahead[0]
			t.Flow = flow
			if isLast && goesOn && (t.To == b.Next.Target || flow < isa.Call) {
				fell += t.Count
			} else if isa.Call <= flow && flow <= isa.IndirectJump {
				taken += t.Count
				c.f.Transfers = append(c.f.Transfers, t)
			}
		}
		if isLast && b.Exit == program.Branch && !c.isCheck(b) {
			c.branches = append(c.branches, Branch{at, b.Taken.Target, taken, fell})
		}
		// A call in a bundle, as for a thread's variable, has no record.
		isCall := (flow == isa.Call || flow == isa.IndirectCall) && frag.BundleAt(at) == nil
		at = end
		if !isCall && !isLast {
			continue
		}
		left := taken
		if !isCall {
			left += fell
		}
		piece.End = end
		piece.Count = max(piece.Count, left)
		if !isCall {
			piece.Count = max(piece.Count, c.exitsFrom(piece, b.Start, flow))
		}
		c.blocks = append(c.blocks, piece)
		piece = Block{Range: addr.Range{Start: end}}
	}
	if goesOn && b.PadSize > 0 {
		padding := c.whole(frag, addr.Range{Start: code.End, End: b.End()})
		padding.IsPadding = true
		padding.Count = max(fell, piece.Count)
		c.blocks = append(c.blocks, padding)
	}
}

// exitsFrom returns how often control left for no known place from the last piece of a block.
func (c *counter) exitsFrom(piece Block, blockStart addr.In, last isa.Flow) (count uint64) {
	exits := c.records.exits
	if len(exits) == 0 && piece.Start != blockStart && last == isa.Return {
		return c.blocks[len(c.blocks)-1].Count // all that is known is that the call was made
	}
	first, _ := slices.BinarySearchFunc(exits, piece.Start, func(s profile.Sample, a addr.In) int { return cmp.Compare(s.At, a) })
	for i := first; i < len(exits) && exits[i].At < piece.End; i++ {
		count += exits[i].Count
	}
	return count
}
