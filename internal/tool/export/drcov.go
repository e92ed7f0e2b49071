package export

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/format/display"
	"github.com/gobolt/gobolt/internal/tool/coverage"
)

// drcovMark opens a file in the format.
const drcovMark = "DRCOV VERSION: "

// IsDrcov tells a drcov file by its first bytes.
func IsDrcov(head []byte) bool { return bytes.HasPrefix(head, []byte(drcovMark)) }

// drcovBlock is a row of the table of blocks, as it is stored.
type drcovBlock struct {
	Offset       uint32
	Size, Module uint16
}

// WriteDrcov writes the blocks that ran, in version 2 of DynamoRIO's format. Each file is a module.
func WriteDrcov(out io.Writer, binaries []*coverage.Binary) error {
	if len(binaries) > math.MaxUint16 {
		return fmt.Errorf("drcov cannot hold %d files; write fewer at a time", len(binaries))
	}
	var modules strings.Builder
	var blocks []drcovBlock
	for id, bias := range loadBiases(binaries) {
		b := binaries[id]
		if b.Inexact != nil {
			return b.Inexact
		}
		warnOfUncounted(b)
		loaded := loadedRange(b)
		entry := max(b.Program.File.Entry, loaded.Start)
		// Readers split the row at commas.
		path := strings.ReplaceAll(display.Printable(absolutePath(b)), ",", `\x2c`)
		fmt.Fprintf(&modules, "%d, 0x%016x, 0x%016x, 0x%016x, %s\n", id, uint64(loaded.Start+bias), uint64(loaded.End+bias), uint64(entry+bias), path)
		for _, r := range rangesThatRan(b) {
			if r.Start-loaded.Start > math.MaxUint32 {
				return fmt.Errorf("%s: the code at %s is more than 4 GiB from the file's base, which drcov cannot hold; choose another format", b.Path, r.Start)
			}
			blocks = append(blocks, drcovBlock{uint32(r.Start - loaded.Start), uint16(r.Size()), uint16(id)})
		}
	}
	_, err := fmt.Fprintf(out, "%s2\nDRCOV FLAVOR: drcov-64\nModule Table: version 2, count %d\nColumns: id, base, end, entry, path\n%sBB Table: %d bbs\n",
		drcovMark, len(binaries), &modules, len(blocks))
	if err != nil {
		return err
	}
	return binary.Write(out, binary.LittleEndian, blocks)
}

// rangesThatRan cuts a block that is too long for the format between two instructions.
func rangesThatRan(b *coverage.Binary) (ranges []addr.Range) {
	for f := range b.Functions {
		for _, block := range b.Functions[f].Blocks {
			if block.Count == 0 {
				continue
			}
			rest := block.Range
			if rest.Size() > math.MaxUint16 {
				for i := range b.Instructions(block) {
					if i.End-rest.Start > math.MaxUint16 {
						ranges = append(ranges, addr.Range{Start: rest.Start, End: i.Start})
						rest.Start = i.Start
					}
				}
			}
			ranges = append(ranges, rest)
		}
	}
	return ranges
}
