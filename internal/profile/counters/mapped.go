package counters

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/profile"
)

// ReadProfileFor is ReadProfile for a regular file, and a program whose code has the given hash. It copies
// little of the description, which is most of the file: the outlines only if they are of another build.
func ReadProfileFor(code [32]byte, handle *os.File, size int64) (p *profile.Profile, err error) {
	head, shape := mapHead(handle, size)
	if head == nil {
		return ReadProfile(io.NewSectionReader(handle, 0, size), handle.Name(), size)
	}
	defer unix.Munmap(head)
	err = parallel.Guard(func() error {
		f, err := readMapped(handle, head, shape)
		if err != nil {
			return fmt.Errorf("%s: %w", handle.Name(), err)
		}
		if f.Code == code {
			f.Outlines = nil
		}
		f.Outlines = slices.Clone(f.Outlines)
		p, err = f.profile(handle.Name())
		return err
	})
	return p, err
}

// mapHead returns nil for a file that cannot be mapped, or whose fault Read is to report.
func mapHead(handle *os.File, size int64) ([]byte, Shape) {
	shape, headSize, whole := shapeOf(handle, size)
	if !whole {
		return nil, Shape{}
	}
	head, _ := unix.Mmap(int(handle.Fd()), 0, int(headSize), unix.PROT_READ, unix.MAP_PRIVATE)
	return head, shape
}

// readMapped copies the counts, as they may be changing, and reading their holes through a mapping may fill them.
func readMapped(handle *os.File, head []byte, shape Shape) (*File, error) {
	release := func() {
		if len(head) > hashChunkSize {
			_ = unix.Madvise(head, unix.MADV_DONTNEED) // only a hint
		}
	}
	if !bytes.Equal(hashReleasing(head, release), head[hashOffset:IDSize]) {
		return nil, errWrongHash
	}
	f := &File{shape: shape, counts: make([]byte, shape.usedSize())}
	if err := f.readSections(head); err != nil {
		return nil, damaged(err)
	}
	release()
	err := shape.readCounts(f.counts, handle)
	if errors.Is(err, io.EOF) {
		err = parallel.ErrFault
	}
	return f, err
}
