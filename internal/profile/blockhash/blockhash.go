// Package blockhash describes a function's blocks by hashes that do not depend on
// where anything lies, so that they can be found again in another build.
package blockhash

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/format/cursor"
)

// Function is the blocks of a function. The first is its entry.
type Function []Block

// Block is a block with its padding.
type Block struct {
	addr.Range
	// Exact is a hash of its bytes, less all that may be an address, and of the names that it calls.
	// Loose is one of its operations and those names, in any order and with any operands.
	Exact, Loose Hash
	// Successors are where it goes if its branch is not taken, and if it is.
	Successors [2]Index
}

// Hash is short, as it need only tell apart the blocks of one function.
type Hash uint16

// Index is a position in a Function.
type Index int32

// None is the successor that a block does not have in its function.
const None Index = -1

// SameAs reports whether two functions differ only in where their blocks lie.
func (f Function) SameAs(other Function) bool {
	return slices.EqualFunc(f, other, func(a, b Block) bool {
		a.Range = b.Range
		return a == b
	})
}

// The bits of a stored block's head, below its size.
const (
	hasGap = 1 << iota
	fallsThrough
	hasNext
	hasTaken
	sizeShift = iota
)

// Append appends the form that docs/formats.md describes.
func (f Function) Append(buf []byte) []byte {
	buf = cursor.AppendULEB(buf, uint64(len(f)))
	var end addr.In
	for i, b := range f {
		self, head := Index(i), b.Size()<<sizeShift
		if b.Start != end {
			head |= hasGap
		}
		if b.Successors[0] == self+1 {
			head |= fallsThrough
		} else if b.Successors[0] != None {
			head |= hasNext
		}
		if b.Successors[1] != None {
			head |= hasTaken
		}
		buf = cursor.AppendULEB(buf, head)
		if head&hasGap != 0 {
			buf = cursor.AppendSLEB(buf, int64(b.Start-end))
		}
		for slot, has := range [...]uint64{hasNext, hasTaken} {
			if head&has != 0 {
				buf = cursor.AppendSLEB(buf, int64(b.Successors[slot]-self))
			}
		}
		buf = binary.LittleEndian.AppendUint32(buf, uint32(b.Exact)|uint32(b.Loose)<<16)
		end = b.End
	}
	return buf
}

// Read reads what Append wrote. The result means nothing if c then has an error.
func Read(c *cursor.Cursor) Function {
	const leastBlockSize = 5
	n := c.ULEB()
	if n == 0 || n > min(c.Remaining()/leastBlockSize, math.MaxInt32) {
		c.Failf("an outline of %d blocks does not fit in %d bytes", n, c.Remaining())
		return nil
	}
	f := make(Function, n)
	var end addr.In
	for i := range f {
		b, head := &f[i], c.ULEB()
		b.Start = end
		if head&hasGap != 0 {
			b.Start += addr.In(c.SLEB())
		}
		b.End = b.Start + addr.In(uint32(head>>sizeShift))
		for slot, has := range [...]uint64{hasNext, hasTaken} {
			to := int64(i) + 1
			if head&has != 0 {
				to = int64(i) + c.SLEB()
			} else if slot > 0 || head&fallsThrough == 0 {
				b.Successors[slot] = None
				continue
			}
			b.Successors[slot] = Index(to)
			if uint64(to) >= n {
				c.Failf("block %d is not one of the outline's %d", to, n)
			}
		}
		hashes := c.U32()
		b.Exact = Hash(hashes)
		b.Loose = Hash(hashes >> 16)
		end = b.End
	}
	return f
}
