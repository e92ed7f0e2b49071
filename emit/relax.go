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
	arch, order := as.arch, as.f.Layout[outFrag]
	for i, id := range order {
		b := placedBlock{Block: &as.f.Blocks[id], slot: &as.slots[id]}
		var invert bool
		b.ifTaken, invert, b.otherwise = b.Jumps(successor(order, i))
		b.cond = b.Cond
		if invert {
			b.cond = arch.Invert(b.cond)
		}
		yield(b)
	}
}

// jumpsAt is the address of the first jump behind the block's body.
func (b placedBlock) jumpsAt() addr.Out { return b.at + addr.Out(b.body) }

// tailSize is the size of what follows the body: jumps, or a trap.
func (b placedBlock) tailSize() uint32 { return uint32(b.conditional) + uint32(b.always) }

// relax finds the size of each jump in a fragment, and returns that of the fragment.
func (as *assembly) relax(outFrag int) (end addr.Out) {
	arch := as.arch
	for round, grew := 0, true; grew; round++ {
		grew = round == 0 // which knows no distances
		grow := func(size *uint8, cond isa.Cond, e *program.Edge, from addr.Out) {
			distance := as.spread
			if e.To == program.Outside {
				distance = isa.Far
			} else if int(as.slots[e.To].outFrag) == outFrag && round < maxRelaxRounds {
				distance = int64(as.slots[e.To].at-from) * int64(min(round, 1))
			}
			if needed := uint8(arch.JumpSize(cond, distance)); needed > *size {
				*size, grew = needed, true
			}
		}
		as.blocks(outFrag, func(b placedBlock) {
			second := b.jumpsAt() + addr.Out(b.conditional)
			if b.ifTaken != nil {
				grow(&b.conditional, b.cond, b.ifTaken, b.jumpsAt())
			}
			if b.otherwise != nil {
				grow(&b.always, isa.Always, b.otherwise, second)
			} else if b.Exit == program.Trap {
				b.always = uint8(arch.TrapSize())
			}
		})
		end = 0
		as.blocks(outFrag, func(b placedBlock) {
			b.at = end
			// In an exception table, a landing pad at offset 0 would read as none.
			if b.at == 0 && outFrag > 0 && as.startsWithLandingPad(outFrag) {
				b.at = addr.Out(arch.TrapSize())
			}
			if b.startsLine {
				b.at = addr.AlignUp(b.at, cacheLine)
			}
			b.padding = uint8(b.at - end)
			end = b.jumpsAt() + addr.Out(b.tailSize())
		})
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
