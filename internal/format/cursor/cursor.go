// Package cursor reads and writes the primitive values of ELF, DWARF and the
// unwinding tables. Every parser reads through a Cursor, so bounds are checked
// in one place.
package cursor

import (
	"bytes"
	"encoding/binary"
	"fmt"
)

// A Cursor reads forwards through a section or a part of one. Its error is
// sticky: after the first failure reads return zero and the cursor stays put,
// so a parser can read a whole record and check Err once. A copy of a Cursor
// reads on independently.
type Cursor struct {
	data    []byte // from the start of the section to the end of the window
	off     uint64
	start   uint64 // of the window
	order   binary.ByteOrder
	section string
	err     error
}

// New returns a cursor at the start of data. Errors call the data section.
func New(section string, data []byte, order binary.ByteOrder) Cursor {
	return Cursor{data: data, order: order, section: section}
}

// Err is the first failure, or nil.
func (c *Cursor) Err() error { return c.err }

// Failf records a failure at the current offset, unless there is one already.
func (c *Cursor) Failf(format string, args ...any) {
	if c.err != nil {
		return
	}
	c.err = fmt.Errorf("%s+%#x: %w", printable(c.section), c.off, fmt.Errorf(format, args...))
	// With nothing left to read, no read needs to look at err.
	c.data = c.data[:c.off]
}

// printable quotes a name that holds anything but plain text.
func printable(name string) string {
	if quoted := fmt.Sprintf("%q", name); quoted[1:len(quoted)-1] != name {
		return quoted
	}
	return name
}

// Offset is the position of the next read, counted from the section's start.
func (c *Cursor) Offset() uint64 { return c.off }

// Remaining is the number of bytes that can still be read.
func (c *Cursor) Remaining() uint64 { return uint64(len(c.data)) - c.off }

// More reports whether there is no error and there are bytes left.
func (c *Cursor) More() bool { return c.off < uint64(len(c.data)) }

// Seek moves to a section offset, which must lie in the cursor's window or at
// its end.
func (c *Cursor) Seek(off uint64) {
	if c.err != nil {
		return
	}
	if off < c.start || off > uint64(len(c.data)) {
		c.Failf("offset %#x is outside %#x..%#x", off, c.start, len(c.data))
		return
	}
	c.off = off
}

// Bytes returns the next n bytes without copying them.
func (c *Cursor) Bytes(n uint64) []byte {
	if n > c.Remaining() {
		c.truncated(n)
		return nil
	}
	c.off += n
	return c.data[c.off-n : c.off : c.off]
}

func (c *Cursor) truncated(need uint64) {
	if c.err == nil {
		c.Failf("truncated: need %d bytes, have %d", need, c.Remaining())
	}
}

// Skip passes over n bytes.
func (c *Cursor) Skip(n uint64) { c.Bytes(n) }

// Sub passes over the next n bytes and returns a cursor confined to them. Its
// offsets still count from the section's start. It inherits an error of c,
// but its own later errors do not reach c.
func (c *Cursor) Sub(n uint64) Cursor {
	start := c.off
	c.Skip(n)
	sub := *c
	sub.data, sub.start, sub.off = c.data[:c.off], start, start
	return sub
}

// U8 reads one byte.
func (c *Cursor) U8() uint8 {
	if !c.More() {
		c.truncated(1)
		return 0
	}
	c.off++
	return c.data[c.off-1]
}

// U16 reads a 16-bit integer.
func (c *Cursor) U16() uint16 {
	if b := c.Bytes(2); b != nil {
		return c.order.Uint16(b)
	}
	return 0
}

// U32 reads a 32-bit integer.
func (c *Cursor) U32() uint32 {
	if b := c.Bytes(4); b != nil {
		return c.order.Uint32(b)
	}
	return 0
}

// U64 reads a 64-bit integer.
func (c *Cursor) U64() uint64 {
	if b := c.Bytes(8); b != nil {
		return c.order.Uint64(b)
	}
	return 0
}

// Uint reads an unsigned integer of 1, 2, 4 or 8 bytes.
func (c *Cursor) Uint(size int) uint64 {
	switch size {
	case 1:
		return uint64(c.U8())
	case 2:
		return uint64(c.U16())
	case 4:
		return uint64(c.U32())
	case 8:
		return c.U64()
	}
	c.Failf("unsupported integer size %d", size)
	return 0
}

// CString reads a string and the NUL that ends it.
func (c *Cursor) CString() string {
	n := bytes.IndexByte(c.data[c.off:], 0)
	if n < 0 {
		c.Failf("string has no terminating NUL")
		return ""
	}
	return string(c.Bytes(uint64(n) + 1)[:n])
}

// Length reads a DWARF initial length and reports whether it has the 64-bit form.
func (c *Cursor) Length() (n uint64, is64 bool) {
	const firstReserved, escape64 = 0xfffffff0, 0xffffffff
	short := c.U32()
	switch {
	case short < firstReserved:
		return uint64(short), false
	case short == escape64:
		n = c.U64()
		return n, c.err == nil
	}
	c.off -= 4
	c.Failf("reserved initial length %#x", short)
	return 0, false
}
