package emit

import (
	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/program"
)

// Branch relaxation. A jump's size depends on its distance, and distances on
// the sizes of the jumps between. All jumps within a piece start out short, and
// those out of reach grow until none is. Sizes only grow, so this ends; as each
// round may force just one more, the rounds are limited, and after the last all
// jumps are long. Jumps that leave the piece are long from the start, which
// makes each piece's size independent of where any piece goes.

const maxRelaxRounds = 24

// slot is where a block lies.
type slot struct {
	at    addr.Out // from the piece's start until the piece has an address
	piece uint32
	body  uint32 // the size of the body with its edits
	// The sizes of the padding before the block, and of the jumps behind it.
	padding, conditional, always uint8
}

func newSlots(f *program.Function) []slot {
	slots := make([]slot, len(f.Blocks))
	for i, piece := range f.Layout {
		for _, id := range piece {
			b := &f.Blocks[id]
			slots[id].piece, slots[id].body = uint32(i), b.BodySize
			for _, e := range f.EditsOf(b) {
				slots[id].body += uint32(len(e.Code.Bytes)) - uint32(e.Replaces)
			}
		}
	}
	return slots
}

// placedBlock is a block with the jumps that its place calls for.
type placedBlock struct {
	*program.Block
	*slot
	// The edges of its two jumps, or nil, and the first one's condition.
	ifTaken, otherwise *program.Edge
	cond               isa.Cond
}

// blocks yields the unit's blocks in their new order.
func (u *unit) blocks(arch isa.Arch, yield func(placedBlock)) {
	order := u.Func.Layout[u.Index]
	for i, id := range order {
		next := program.Outside
		if i+1 < len(order) {
			next = order[i+1]
		}
		b := placedBlock{Block: &u.Func.Blocks[id], slot: &u.slots[id]}
		var invert bool
		b.ifTaken, invert, b.otherwise = b.Jumps(next)
		if b.cond = b.Cond; invert {
			b.cond = arch.Invert(b.cond)
		}
		yield(b)
	}
}

// jumpsAt is the address of the first jump behind the block's body.
func (b placedBlock) jumpsAt() addr.Out { return b.at + addr.Out(b.body) }

// bodyParts yields, in order and with their addresses, the edits of a block
// and the ranges between them that are copied. The edit is nil for those.
func (u *unit) bodyParts(b placedBlock, yield func(addr.Out, addr.Range, *program.Edit)) {
	at, rest := b.at, b.Body()
	edits := u.Func.EditsOf(b.Block)
	for i := range edits {
		e := &edits[i]
		if copied := (addr.Range{Start: rest.Start, End: e.At}); copied.Size() > 0 {
			yield(at, copied, nil)
			at += addr.Out(copied.Size())
		}
		rest.Start = e.At + addr.In(e.Replaces)
		yield(at, addr.Range{Start: e.At, End: rest.Start}, e)
		at += addr.Out(len(e.Code.Bytes))
	}
	if rest.Size() > 0 {
		yield(at, rest, nil)
	}
}

// tailSize is the size of what follows the body: jumps, or a trap.
func (b placedBlock) tailSize() uint32 { return uint32(b.conditional) + uint32(b.always) }

// measure finds the unit's size, and the size of each jump in it.
func (u *unit) measure(arch isa.Arch) {
	if u.Func == nil {
		u.End = addr.Out(u.source().Size())
		return
	}
	for round, grew := 0, true; grew; round++ {
		grew = false
		grow := func(size *uint8, cond isa.Cond, e *program.Edge, from addr.Out) {
			distance := isa.Far
			if e.To != program.Outside && int(u.slots[e.To].piece) == u.Index && round < maxRelaxRounds {
				distance = int64(u.slots[e.To].at-from) * int64(min(round, 1))
			}
			if needed := uint8(arch.JumpSize(cond, distance)); needed > *size {
				*size, grew = needed, true
			}
		}
		u.blocks(arch, func(b placedBlock) {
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
		u.End = 0
		u.blocks(arch, func(b placedBlock) {
			b.at = u.End
			// In an exception table, a landing pad at offset 0 would read as none.
			if b.at == 0 && u.Index > 0 && u.startsWithLandingPad() {
				b.at = addr.Out(arch.TrapSize())
			}
			b.padding = uint8(b.at - u.End)
			u.End = b.jumpsAt() + addr.Out(b.tailSize())
		})
	}
}

// startsWithLandingPad looks at the first block, and those behind it that may share its address.
func (u *unit) startsWithLandingPad() bool {
	for _, id := range u.Func.Layout[u.Index] {
		if b := &u.Func.Blocks[id]; b.Ways&program.ByUnwinder != 0 || u.slots[id].body > 0 {
			return b.Ways&program.ByUnwinder != 0
		}
	}
	return false
}
