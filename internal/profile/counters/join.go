package counters

import "errors"

// WithCounters returns a whole file, given its head and counters that were kept elsewhere, as a kernel's are.
func WithCounters(head, counters []byte) ([]byte, error) {
	const maxPadding = 1 << 20
	shape, headSize, err := readID(head[:min(len(head), IDSize)])
	if err != nil {
		return nil, err
	}
	size := shape.CountsOffset + shape.CountsSize
	if headSize != uint64(len(head)) || shape.OverflowOffset() != uint64(len(counters)) || size > uint64(len(head)+len(counters)+maxPadding) {
		return nil, errors.New("the counters do not match their description")
	}
	file := make([]byte, size)
	copy(file, head)
	copy(file[shape.CountsOffset:], counters)
	return file, nil
}
