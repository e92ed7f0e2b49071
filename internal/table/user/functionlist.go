package user

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/table"
)

// functionList is a kind of section, not loaded, that says something of each
// function and names it by its address. The static relocations follow the bytes.
type functionList struct {
	is func(*input.Section) bool
	// fields returns the offsets of a section's addresses.
	fields func(*input.File, *input.Section) ([]uint64, error)
}

func (t functionList) Read(in *table.Input) error {
	for _, s := range in.File.Sections {
		if t.is(s) && isPlainMetadata(s) {
			in.Claim(s)
		}
	}
	return nil
}

func (t functionList) Write(out *table.Output) error {
	for _, s := range out.File.Sections {
		if !t.is(s) || !isPlainMetadata(s) {
			continue
		}
		fields, err := t.fields(out.File, s)
		if err != nil {
			dropUnreadable(out, s, err)
			continue
		}
		data := bytes.Clone(s.Data)
		for _, at := range fields {
			function := addr.In(binary.LittleEndian.Uint64(data[at:]))
			binary.LittleEndian.PutUint64(data[at:], uint64(out.Map.Entry(function)))
		}
		out.Of(s).Data = data
	}
	return nil
}

// isPlainMetadata reports whether a section is for tools only, and can be read as it is.
func isPlainMetadata(s *input.Section) bool { return !s.Loaded() && s.Flags&elf.SHF_COMPRESSED == 0 }

func dropUnreadable(out *table.Output, s *input.Section, err error) {
	out.Drop(s)
	out.Warn(fmt.Sprintf("dropped a section that cannot be brought up to date: %v", err))
}
