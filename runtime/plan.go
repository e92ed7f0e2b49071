package runtime

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
	"strings"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/profile/counters"
)

// The table of targets is probed linearly, from the slot that the top bits of key * hashFactor name.
const (
	hashFactor = 0x9e3779b97f4a7c15 // 2^64 over the golden ratio
	maxProbes  = 32
	wordSize   = 8
	slotSize   = 16
	maxSlots   = 1 << 26
)

// hashShift and slotMask turn a hash into the offset of a slot.
func (p *Plan) hashShift() uint64 { return uint64(64 - bits.Len64(p.slotMask()|(slotSize-1))) }

func (p *Plan) slotMask() uint64 { return uint64(max(p.Shape.Slots, 1)-1) * slotSize }

// slottedSize is how much of the code has targets that get a slot.
func (p *Plan) slottedSize() uint64 {
	if p.Shape.Slots == 0 {
		return 0
	}
	return uint64(p.Code.End - p.Code.Start)
}

func (p *Plan) inCounts(offset uint64) addr.Out { return p.Counts + addr.Out(offset) }

func (p *Plan) headSize() uint64 { return uint64(p.Head.End - p.Head.Start) }

func (p *Plan) fileSize() uint64 { return p.Shape.CountsOffset + p.Shape.CountsSize }

// check lets through a plan that has only a path, which is enough to learn the routines' size.
func (p *Plan) check() error {
	longest := maxPath
	if p.AppendPID {
		longest -= len(".") + maxPIDDigits + len(pidSuffix)
	}
	switch s := p.Shape; {
	case strings.Contains(p.Path, "\x00"):
		return errors.New("the profile file's name has a zero byte")
	case len(p.Path) > longest:
		return fmt.Errorf("the profile file's name has %d bytes; the limit is %d", len(p.Path), longest)
	case s.Slots&(s.Slots-1) != 0 || s.Slots > maxSlots:
		return fmt.Errorf("the table of targets has %d slots; it needs a power of two up to %d", s.Slots, maxSlots)
	case p.slottedSize() > math.MaxInt32:
		return errors.New("the instrumented code spans more than 2 GiB")
	case p.headSize() != 0 && p.headSize() < counters.IDSize:
		return errors.New("the profile file's head is shorter than its id")
	}
	return nil
}
