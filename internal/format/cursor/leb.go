package cursor

import "encoding/binary"

const (
	lebMore    = 0x80 // another byte follows
	lebSign    = 0x40 // in the last byte of a signed number
	lebPayload = 0x7f
)

// ULEB reads an unsigned LEB128 number that fits 64 bits. Assemblers pad such
// numbers with zero groups, so the encoding may have any length.
func (c *Cursor) ULEB() uint64 {
	if c.More() && c.data[c.off] < lebMore {
		c.off++
		return uint64(c.data[c.off-1])
	}
	var v uint64
	for i, b := range c.data[c.off:] {
		group, shift := uint64(b&lebPayload), 7*uint64(i)
		if group<<shift>>shift != group {
			c.Failf("ULEB128 overflows 64 bits")
			return 0
		}
		v |= group << shift
		if b&lebMore == 0 {
			c.off += uint64(i) + 1
			return v
		}
	}
	c.Failf("truncated ULEB128")
	return 0
}

// SLEB reads a signed LEB128 number that fits 64 bits, with any amount of padding.
func (c *Cursor) SLEB() int64 {
	if c.More() && c.data[c.off] < lebMore {
		c.off++
		return int64(int8(c.data[c.off-1]<<1) >> 1)
	}
	var v int64
	for i, b := range c.data[c.off:] {
		group, shift := int64(b&lebPayload), 7*uint64(i)
		v |= group << shift
		// From bit 63 on, every bit must repeat the sign.
		if shift >= 63 && group != (v>>63)&lebPayload {
			c.Failf("SLEB128 overflows 64 bits")
			return 0
		}
		if b&lebMore == 0 {
			if b&lebSign != 0 {
				v |= -1 << (shift + 7)
			}
			c.off += uint64(i) + 1
			return v
		}
	}
	c.Failf("truncated SLEB128")
	return 0
}

// AppendULEB appends the shortest unsigned LEB128 form of v.
func AppendULEB(buf []byte, v uint64) []byte { return binary.AppendUvarint(buf, v) }

// AppendSLEB appends the shortest signed LEB128 form of v.
func AppendSLEB(buf []byte, v int64) []byte {
	for v < -lebSign || v >= lebSign {
		buf = append(buf, byte(v)|lebMore)
		v >>= 7
	}
	return append(buf, byte(v)&lebPayload)
}
