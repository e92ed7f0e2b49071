package counters

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"os"

	"golang.org/x/sys/unix"
)

// MaxShards is the most shards that follow a file's common counts.
const MaxShards = 4096

// shardChunk is how much of the shards is read at a time.
const shardChunk = 1 << 16

// commonEnd is where the common counts end in the file, and the shards begin.
func (s Shape) commonEnd() int64 { return int64(s.CountsOffset + s.CountsSize) }

// fits reports whether a file of this shape can have the size.
func (s Shape) fits(size int64) bool {
	extra := size - s.commonEnd()
	each := int64(s.CountsSize)
	return extra == 0 || s.Sharded && extra > 0 && extra%each == 0 && extra/each <= MaxShards
}

// addWords adds a piece of the shards, which lies at an offset from the start of the first, to the counts.
func (s Shape) addWords(counts, piece []byte, offset int64) {
	le := binary.LittleEndian
	for i := 0; i+8 <= len(piece); i += 8 {
		word := le.Uint64(piece[i:])
		if word == 0 {
			continue
		}
		at := (uint64(offset) + uint64(i)) % s.CountsSize
		if at+8 <= uint64(len(counts)) {
			le.PutUint64(counts[at:], le.Uint64(counts[at:])+word)
		}
	}
}

// addStreamedShards adds all that is left of in to the counts.
func (s Shape) addStreamedShards(counts []byte, in io.Reader) error {
	piece := make([]byte, shardChunk)
	for offset := int64(0); uint64(offset)/s.CountsSize <= MaxShards; {
		n, err := io.ReadFull(in, piece)
		s.addWords(counts, piece[:n], offset)
		offset += int64(n)
		if err == nil {
			continue
		}
		if err != io.EOF && err != io.ErrUnexpectedEOF {
			return err
		}
		if uint64(offset)%s.CountsSize != 0 {
			return errors.New("the profile is cut short within a processor's counts; " + cure)
		}
		if s.fits(s.commonEnd() + offset) {
			return nil
		}
		break
	}
	return damaged(fmt.Errorf("it has counts for more than %d processors", MaxShards))
}

// readCounts fills counts with the sums of the common counts and the shards.
func (s Shape) readCounts(counts []byte, handle *os.File) error {
	if _, err := handle.ReadAt(counts, int64(s.CountsOffset)); err != nil {
		return err
	}
	return s.addShards(counts, handle)
}

// addShards adds a file's shards to the counts. It passes over the holes, which are most of them.
func (s Shape) addShards(counts []byte, handle *os.File) error {
	if !s.Sharded {
		return nil
	}
	position, err := handle.Seek(0, io.SeekCurrent)
	if err != nil {
		return err
	}
	defer handle.Seek(position, io.SeekStart)
	// Pages that were read ahead would count as data from then on.
	_ = unix.Fadvise(int(handle.Fd()), 0, 0, unix.FADV_RANDOM)

	piece := make([]byte, shardChunk)
	for at := s.commonEnd(); ; {
		start, end := nextData(handle, at)
		for at = start; at < end; {
			n, err := handle.ReadAt(piece[:min(end-at, shardChunk)], at)
			s.addWords(counts, piece[:n], at-s.commonEnd())
			at += int64(n)
			if err == io.EOF {
				return nil
			}
			if err != nil {
				return err
			}
		}
		if start == end {
			return nil
		}
	}
}

// nextData returns the next stretch from an offset on that is no hole. It is empty if there is none.
func nextData(handle *os.File, from int64) (start, end int64) {
	start, err := handle.Seek(from, unix.SEEK_DATA)
	if errors.Is(err, unix.ENXIO) {
		return from, from
	}
	if err == nil {
		end, err = handle.Seek(start, unix.SEEK_HOLE)
	}
	if err != nil { // the file system cannot tell
		return from, math.MaxInt64
	}
	return start, end
}
