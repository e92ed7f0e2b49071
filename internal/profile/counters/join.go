package counters

import (
	"encoding/binary"
	"errors"
)

// WithCounters returns a whole file, given its head and counters that were kept elsewhere, as a kernel's are.
func WithCounters(head, counters []byte, targets ...Target) ([]byte, error) {
	const maxPadding, maxSlots = 1 << 20, 1 << 20
	shape, headSize, err := readID(head[:min(len(head), IDSize)])
	if err != nil {
		return nil, err
	}
	size := shape.CountsOffset + shape.CountsSize
	if headSize != uint64(len(head)) || shape.OverflowOffset() != uint64(len(counters)) || size > uint64(len(head)+len(counters)+maxPadding)+slotSize*uint64(min(shape.Slots, maxSlots)) ||
		len(targets) > int(shape.Slots) {
		return nil, errors.New("the counters do not match their description")
	}
	file := make([]byte, size)
	copy(file, head)
	copy(file[shape.CountsOffset:], counters)
	for i, t := range targets {
		slot := file[shape.CountsOffset+shape.TableOffset()+slotSize*uint64(i):]
		binary.LittleEndian.PutUint64(slot, uint64(t.Counter+1)<<32|uint64(t.Offset))
		binary.LittleEndian.PutUint64(slot[8:], t.Count)
	}
	return file, nil
}

// Target is how often the indirect branch that has a counter went to an offset from the description's Base.
type Target struct {
	Counter, Offset uint32
	Count           uint64
}
