package debug

import (
	"encoding/binary"

	"github.com/gobolt/gobolt/internal/cursor"
	"github.com/gobolt/gobolt/internal/table"
)

// rewriteLines returns the new .debug_line, and where each table of the old one now starts.
func rewriteLines(_ *table.Output, debugLine []byte) (data []byte, offsets map[uint64]uint64, err error) {
	offsets = map[uint64]uint64{}
	c := cursor.New(".debug_line", debugLine, binary.LittleEndian)
	for c.More() {
		offsets[c.Offset()] = c.Offset()
		length, _ := c.Length()
		c.Skip(length)
	}
	return debugLine, offsets, c.Err()
}
