package emit

import (
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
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
	// The sizes of the padding before the block, and of the jumps behind it.
	padding, conditional, always uint8
}

func newSlots(f *program.Function) []slot {
	slots := make([]slot, len(f.Blocks))
	for i, piece := range f.Layout {
		for _, id := range piece {
			slots[id].piece = uint32(i)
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
func (b placedBlock) jumpsAt() addr.Out { return b.at + addr.Out(b.BodySize) }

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
		if b := &u.Func.Blocks[id]; b.Ways&program.ByUnwinder != 0 || b.BodySize > 0 {
			return b.Ways&program.ByUnwinder != 0
		}
	}
	return false
}

// settle gives the unit's blocks their final addresses, and describes the unit for the address map.
func (u *unit) settle(arch isa.Arch, buffer *[]addrmap.Span) addrmap.Fragment {
	if u.Func == nil {
		size := uint32(u.Size())
		whole := addrmap.Span{In: u.source().Start, Out: u.Start, InSize: size, OutSize: size}
		return addrmap.Fragment{OutRange: u.OutRange, Spans: []addrmap.Span{whole}, Owner: whole.In, Whole: true}
	}
	spans := (*buffer)[:0]
	add := func(s addrmap.Span) {
		if s.InSize == 0 && s.OutSize == 0 {
			return
		}
		if n := len(spans) - 1; n >= 0 && s.Kind == addrmap.Copied && spans[n].Kind == addrmap.Copied && spans[n].InRange().End == s.In {
			spans[n].InSize, spans[n].OutSize = spans[n].InSize+s.InSize, spans[n].OutSize+s.OutSize
			return
		}
		spans = append(spans, s)
	}
	u.blocks(arch, func(b placedBlock) {
		b.at += u.Start
		add(addrmap.Span{Kind: addrmap.Padding, In: b.Start, Out: b.at - addr.Out(b.padding), OutSize: uint32(b.padding)})
		add(addrmap.Span{Kind: addrmap.Copied, In: b.Start, Out: b.at, InSize: b.BodySize, OutSize: b.BodySize})
		tail := addrmap.Span{Kind: addrmap.Remade, In: b.Body().End, Out: b.jumpsAt(), InSize: b.JumpSize + b.PadSize}
		if b.JumpSize == 0 {
			add(tail)
			tail.Kind, tail.InSize = addrmap.Added, 0
			// Behind the last instruction of a part, or a call that does not return, no rules hold.
			if b.BodySize > 0 && (b.Exit == program.Trap || tail.In == u.Func.Parts[b.Part].End) {
				tail.In--
			}
		}
		tail.OutSize = b.tailSize()
		add(tail)
	})
	*buffer = spans
	return addrmap.Fragment{OutRange: u.OutRange, Spans: slices.Clone(spans), Owner: u.Func.Entry(), Piece: u.Index}
}
