package counters

import (
	"cmp"
	"encoding/binary"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/profile"
)

// The counts lie in a file, so another process can watch them grow at no cost to the program.
// How long a run takes is not known ahead. So the slices of time start short, and whenever
// there are too many, neighbours are joined and the next ones are made twice as long.

const (
	maxSlices  = 32
	firstSlice = 4 * time.Millisecond
	// idleFactor bounds the share of a core that goes into reading a large file.
	idleFactor = 20
	// maxPhaseBranches is more than the code that a first-level cache holds has.
	maxPhaseBranches = 1 << 13
)

// Timeline is how the counts of a file grew, in slices of time.
type Timeline struct {
	path   string
	shape  Shape
	seen   []byte // the counts at the end of the last slice
	now    []byte // room for the next reading
	slices [][]growth
}

// growth is how much one word of the counts grew.
type growth struct {
	offset, by uint64
}

// Watch follows the file at path, which need not exist yet, until stop is called.
func Watch(path string) (stop func() *Timeline) {
	t := &Timeline{path: path}
	stopping, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for length := firstSlice; ; {
			select {
			case <-stopping:
				t.endSlice()
				return
			case <-time.After(length):
			}
			began := time.Now()
			t.endSlice()
			if len(t.slices) == maxSlices {
				t.halve()
				length *= 2
			}
			length = max(length, idleFactor*time.Since(began))
		}
	}()
	return func() *Timeline {
		close(stopping)
		<-stopped
		return t
	}
}

// endSlice notes what was counted since the last call. A file that cannot be read has nothing
// to tell yet; if it stays so, reading the profile reports why.
func (t *Timeline) endSlice() {
	f, err := os.Open(t.path)
	if err != nil {
		return
	}
	defer f.Close()
	if t.seen == nil && !t.begin(f) {
		return
	}
	if t.shape.readCounts(t.now, f) != nil {
		return
	}
	var grown []growth
	for at := 0; at < len(t.seen); at += 8 {
		was, is := binary.LittleEndian.Uint64(t.seen[at:]), binary.LittleEndian.Uint64(t.now[at:])
		if is > was && !t.shape.isKey(uint64(at)) {
			grown = append(grown, growth{uint64(at), is - was})
		}
	}
	t.seen, t.now = t.now, t.seen
	if len(grown) > 0 {
		t.slices = append(t.slices, grown)
	}
}

// begin reports whether the file is whole, and then makes room for its counts.
func (t *Timeline) begin(f *os.File) bool {
	info, err := f.Stat()
	if err != nil {
		return false
	}
	shape, _, whole := shapeOf(f, info.Size())
	if !whole {
		return false
	}
	t.shape = shape
	t.seen = make([]byte, shape.usedSize())
	t.now = make([]byte, shape.usedSize())
	return true
}

// isKey tells the word of a slot that holds no count.
func (s Shape) isKey(offset uint64) bool {
	return offset >= s.TableOffset() && (offset-s.TableOffset())%slotSize == 0
}

// halve joins the slices in pairs.
func (t *Timeline) halve() {
	var joined [][]growth
	for pair := range slices.Chunk(t.slices, 2) {
		both := slices.Concat(pair...)
		slices.SortFunc(both, func(a, b growth) int { return cmp.Compare(a.offset, b.offset) })
		sums := both[:0]
		for _, g := range both {
			if last := len(sums) - 1; last >= 0 && sums[last].offset == g.offset {
				sums[last].by += g.by
			} else {
				sums = append(sums, g)
			}
		}
		joined = append(joined, slices.Clone(sums))
	}
	t.slices = joined
}

// Phases returns the branches that ran most in each slice. It returns none if the file cannot be read.
func (t *Timeline) Phases() []profile.Phase {
	handle, err := os.Open(t.path)
	if err != nil {
		return nil
	}
	defer handle.Close()
	head, shape := mapHead(handle, int64(t.shape.CountsOffset+t.shape.CountsSize))
	if head == nil {
		return nil
	}
	defer unix.Munmap(head)
	var phases []profile.Phase
	err = parallel.Guard(func() error {
		f, err := readMapped(handle, head, shape)
		if err == nil && shape == t.shape {
			phases = t.replay(f)
		}
		return err
	})
	if err != nil {
		return nil
	}
	return phases
}

// replay puts each slice's growth in the place of the file's counts, to learn which branches it stands for.
func (t *Timeline) replay(f *File) []profile.Phase {
	for at := uint64(0); at < f.shape.usedSize(); at += 8 {
		if !f.shape.isKey(at) {
			binary.LittleEndian.PutUint64(f.counts[at:], 0)
		}
	}
	phases := make([]profile.Phase, len(t.slices))
	for i, grown := range t.slices {
		for _, g := range grown {
			binary.LittleEndian.PutUint64(f.counts[g.offset:], g.by)
		}
		var ran profile.Phase
		if f.Branches(func(b profile.Branch) { ran = append(ran, b) }) != nil {
			return nil
		}
		slices.SortStableFunc(ran, func(a, b profile.Branch) int { return cmp.Compare(b.Count, a.Count) })
		phases[i] = slices.Clone(ran[:min(len(ran), maxPhaseBranches)])
		for _, g := range grown {
			binary.LittleEndian.PutUint64(f.counts[g.offset:], 0)
		}
	}
	return phases
}
