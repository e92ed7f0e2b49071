package emit

import (
	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/program"
)

// Branch relaxation. A jump's size depends on its distance, and distances on
// the sizes of the jumps between. All jumps within a fragment start out short, and
// those out of reach grow until none is. Sizes only grow, so this ends; as each
// round may force just one more, the rounds are limited, and after the last all
// jumps are long. Jumps that leave the fragment are long from the start, which
// makes each fragment's size independent of where any fragment goes.

const maxRelaxRounds = 24

// slot is where a block lies.
type slot struct {
	at      addr.Out // from the fragment's start
	outFrag uint32
	body    uint32 // the size of the body with its edits
	// The sizes of the padding before the block, and of the jumps behind it.
	padding, conditional, always uint8
	startsLine                   bool
}

func (as *assembly) resetSlots() {
	f := as.f
	as.slots = append(as.slots[:0], make([]slot, len(f.Blocks))...)
	for i, outFrag := range f.Layout {
		for _, id := range outFrag {
			b, s := &f.Blocks[id], &as.slots[id]
			s.outFrag = uint32(i)
			s.body = b.BodySize
			for _, e := range f.EditsOf(b) {
				s.body += uint32(len(e.Code.Bytes)) - uint32(e.Replaces)
			}
		}
	}
}

// placedBlock is a block with the jumps that its place calls for.
type placedBlock struct {
	*program.Block
	*slot
	// The edges of its two jumps, or nil, and the first one's condition.
	ifTaken, otherwise *program.Edge
	cond               isa.Cond
}

// blocks yields a fragment's blocks in their new order.
func (as *assembly) blocks(outFrag int, yield func(placedBlock)) {
	order := as.f.Layout[outFrag]
	var b placedBlock
	for i := range order {
		as.look(&b, order, i)
		yield(b)
	}
}

// look makes b the block at a position in a fragment's order.
func (as *assembly) look(b *placedBlock, order []program.BlockID, i int) {
	b.Block, b.slot = &as.f.Blocks[order[i]], &as.slots[order[i]]
	var invert bool
	b.ifTaken, invert, b.otherwise = b.Jumps(successor(order, i))
	b.cond = b.Cond
	if invert {
		b.cond = as.arch.Invert(b.cond)
	}
}

// jumpsAt is the address of the first jump behind the block's body.
func (s *slot) jumpsAt() addr.Out { return s.at + addr.Out(s.body) }

// tailSize is the size of what follows the body: jumps, or a trap.
func (s *slot) tailSize() uint32 { return uint32(s.conditional) + uint32(s.always) }

// nearJump is a jump within a fragment. Only these can grow.
type nearJump struct {
	from, to program.BlockID
	cond     isa.Cond
	// isSecond tells the block's unconditional jump from its conditional one.
	isSecond bool
}

// relax finds the size of each jump in a fragment, and returns that of the fragment.
func (as *assembly) relax(outFrag int) addr.Out {
	as.listJumps(outFrag)
	end := as.placeBlocks(outFrag)
	for round := 1; as.growJumps(round >= maxRelaxRounds); round++ {
		end = as.placeBlocks(outFrag)
	}
	return end
}

// listJumps gives each jump its least size, and lists the near ones.
func (as *assembly) listJumps(outFrag int) {
	as.near = as.near[:0]
	leastSize := func(from, to program.BlockID, cond isa.Cond, isSecond bool) uint8 {
		var distance int64
		switch {
		case to == program.Outside:
			distance = isa.Far
		case int(as.slots[to].outFrag) != outFrag:
			distance = as.spread
		default:
			as.near = append(as.near, nearJump{from, to, cond, isSecond})
		}
		return uint8(as.arch.JumpSize(cond, distance))
	}
	order := as.f.Layout[outFrag]
	var b placedBlock
	for i, id := range order {
		as.look(&b, order, i)
		// The second jump comes first, so that a round measures it before the other has grown.
		if b.otherwise != nil {
			b.always = max(b.always, leastSize(id, b.otherwise.To, isa.Always, true))
		} else if b.Exit == program.Trap {
			b.always = uint8(as.arch.TrapSize())
		}
		if b.ifTaken != nil {
			b.conditional = max(b.conditional, leastSize(id, b.ifTaken.To, b.cond, false))
		}
	}
}

// growJumps widens the near jumps that do not reach, or all of them, and reports whether any grew.
func (as *assembly) growJumps(all bool) (grew bool) {
	for _, j := range as.near {
		s := &as.slots[j.from]
		size, at := &s.conditional, s.jumpsAt()
		if j.isSecond {
			size, at = &s.always, at+addr.Out(s.conditional)
		}
		distance := int64(as.slots[j.to].at - at)
		if all {
			distance = as.spread
		}
		if needed := uint8(as.arch.JumpSize(j.cond, distance)); needed > *size {
			*size, grew = needed, true
		}
	}
	return grew
}

// placeBlocks gives a fragment's blocks the addresses that follow from their sizes, and returns its end.
func (as *assembly) placeBlocks(outFrag int) (end addr.Out) {
	for _, id := range as.f.Layout[outFrag] {
		s := &as.slots[id]
		s.at = end
		// In an exception table, a landing pad at offset 0 would read as none.
		if s.at == 0 && outFrag > 0 && as.hasExceptionTables && as.startsWithLandingPad(outFrag) {
			s.at = addr.Out(as.arch.TrapSize())
		}
		if s.startsLine {
			s.at = addr.AlignUp(s.at, cacheLine)
		}
		s.padding = uint8(s.at - end)
		end = s.jumpsAt() + addr.Out(s.tailSize())
	}
	return end
}

// startsWithLandingPad looks at the first block, and those behind it that may share its address.
func (as *assembly) startsWithLandingPad(outFrag int) bool {
	for _, id := range as.f.Layout[outFrag] {
		if b := &as.f.Blocks[id]; b.RefKinds&program.ByUnwinder != 0 || as.slots[id].body > 0 {
			return b.RefKinds&program.ByUnwinder != 0
		}
	}
	return false
}
