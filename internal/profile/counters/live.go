package counters

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime/debug"
	"time"

	"github.com/gobolt/gobolt/internal/atomicfile"
	"golang.org/x/sys/unix"
)

const (
	// lockPatience is how long a process may take to write a new file.
	lockPatience = 10 * time.Second
	// emptyPatience is how long it may take from making the file to locking it.
	emptyPatience = 250 * time.Millisecond
)

// Await waits for any process that is just creating f, and then describes f.
// It holds no lock afterwards, which would stall programs that start: from now
// on only the counts change. When its patience ends, it leaves the verdict to Read.
func Await(f *os.File) (fs.FileInfo, error) {
	for start := time.Now(); ; time.Sleep(2 * time.Millisecond) {
		busy := unix.Flock(int(f.Fd()), unix.LOCK_SH|unix.LOCK_NB) == unix.EWOULDBLOCK
		info, err := f.Stat()
		unix.Flock(int(f.Fd()), unix.LOCK_UN)
		if err != nil || !info.Mode().IsRegular() {
			return info, err
		}
		patience := time.Duration(0)
		if busy {
			patience = lockPatience
		} else if info.Size() == 0 {
			patience = emptyPatience
		}
		if time.Since(start) >= patience {
			return info, nil
		}
	}
}

// IsAt reports whether path names a regular file that a program may be counting into.
func IsAt(path string) bool {
	head, err := atomicfile.Head(path)
	return err == nil && isCountedInto(bytes.NewReader(head))
}

// isCountedInto tells an instrumented program's file, even a damaged one, from all else.
func isCountedInto(f io.ReaderAt) bool {
	var id [IDSize]byte
	if n, _ := f.ReadAt(id[:], 0); n < len(Magic) || string(id[:len(Magic)]) != Magic {
		return false
	}
	shape, _, err := readID(id[:])
	return err != nil || shape.Counters > 0 || shape.Slots > 0
}

// Reset zeroes the counts of the file at path, in place, so that programs which
// have it mapped count on from there. The slots keep their keys, since a probe
// may be between finding its slot and adding to it.
func Reset(path string) error {
	handle, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer handle.Close()
	if err := reset(handle); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func reset(handle *os.File) error {
	info, err := Await(handle)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() || !isCountedInto(handle) {
		return errors.New("only the file that a program instrumented by gobolt counts into can be reset, not fdata or anything else")
	}
	size := info.Size()
	if shape, _, whole := shapeOf(handle, size); whole {
		size = shape.commonEnd()
	}
	f, err := Read(io.NewSectionReader(handle, 0, size), size)
	if err != nil {
		return err
	}
	inShards := make([]byte, f.shape.usedSize())
	if err := f.shape.addShards(inShards, handle); err != nil {
		return err
	}
	shared, err := unix.Mmap(int(handle.Fd()), 0, int(f.shape.CountsOffset+f.shape.CountsSize), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return fmt.Errorf("cannot map it: %w", err)
	}
	defer unix.Munmap(shared)
	return f.zeroCounts(shared[f.shape.CountsOffset:], inShards)
}

// zeroCounts clears each word with one store, which an atomic addition cannot
// split. It touches only words that f saw in use, so holes stay holes.
// An addition to a shard could undo such a store, so shards stay, and the common word cancels them.
func (f *File) zeroCounts(shared, inShards []byte) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if recover() != nil {
			err = errors.New("cannot write to it: the disk is full, or the file has shrunk")
		}
	}()
	zero := func(first, end, step uint64) {
		for at := first; at < end; at += step {
			if cancelling := -binary.LittleEndian.Uint64(inShards[at:]); f.word(at) != cancelling {
				binary.LittleEndian.PutUint64(shared[at:], cancelling)
			}
		}
	}
	zero(0, f.shape.OverflowOffset()+8, 8)
	zero(f.shape.TableOffset()+8, f.shape.usedSize(), slotSize)
	return nil
}
