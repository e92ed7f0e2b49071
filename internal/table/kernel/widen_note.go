package kernel

import (
	"debug/elf"
	"encoding/binary"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/elf/output"
	"github.com/gobolt/gobolt/internal/table"
)

// shiftSection is in an output whose text has grown. It holds two little-endian 64-bit
// words: where the input's text ended, and how far the code behind the text has moved.
const shiftSection = ".gobolt.shift"

// shiftNote is the table that writes that section.
type shiftNote struct{}

// Read implements table.Table.
func (shiftNote) Read(*table.Input) error { return nil }

// Write implements table.Table.
func (shiftNote) Write(out *table.Output) error {
	wide := out.File
	if earlier := wide.Section(shiftSection); earlier != nil {
		out.Of(earlier).Dropped = true
	}
	if wide.Narrow == nil {
		return nil
	}
	var shift addr.In
	for i, s := range wide.Sections {
		if s.IsCode() {
			shift = max(shift, s.Start-wide.Narrow.Sections[i].Start)
		}
	}
	data := binary.LittleEndian.AppendUint64(nil, uint64(wide.Narrow.Section(".text").End))
	data = binary.LittleEndian.AppendUint64(data, uint64(shift))
	out.Add(&output.Section{Name: shiftSection, Type: elf.SHT_PROGBITS, Align: 8, Data: data})
	return nil
}

// BeforeWidening returns the address that the input had for code of an output which is not in the address map.
// existed is false for the room that the text has gained.
func BeforeWidening(rewritten *input.File, a addr.In) (original addr.In, existed bool) {
	note, text := rewritten.Section(shiftSection), rewritten.Section(".text")
	if note == nil || len(note.Data) < 16 || text == nil {
		return a, true
	}
	if a < text.End {
		return a, a < addr.In(binary.LittleEndian.Uint64(note.Data))
	}
	return a - addr.In(binary.LittleEndian.Uint64(note.Data[8:])), true
}
