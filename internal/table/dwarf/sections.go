package dwarf

import (
	"debug/elf"
	"fmt"
	"strings"

	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/elf/output"
)

// readSection returns a section's bytes, unpacked, or nil for a nil section. The caller must not change them.
func readSection(f *input.File, s *input.Section) ([]byte, error) {
	if s == nil {
		return nil, nil
	}
	p, err := packingOf(f, s)
	if err != nil || p.method == 0 {
		return p.stream, err
	}
	data, err := p.unpack()
	if err != nil {
		return nil, fmt.Errorf("%s: cannot be decompressed: %w", s.Name, err)
	}
	return data, nil
}

// isPacked reports whether a section, which may be nil, is compressed.
func isPacked(f *input.File, s *input.Section) bool {
	if s == nil {
		return false
	}
	p, err := packingOf(f, s)
	return err == nil && p.method != 0
}

// gnuName is what GNU's old compression calls a section.
func gnuName(name string) string { return strings.Replace(name, ".debug_", gnuPrefix, 1) }

// inputSection returns the section with a name such as .debug_line, in either spelling, or nil.
func inputSection(f *input.File, name string) *input.Section {
	if s := f.Section(name); s != nil {
		return s
	}
	return f.Section(gnuName(name))
}

// writeSection replaces a section's bytes, compressed as they were, and drops
// its static relocations. A section that the input lacks is made like
// .debug_info. Calls for different sections of the input may run at once.
func writeSection(out *output.Image, name string, data []byte) {
	model := inputSection(out.File, name)
	s := out.Of(model)
	if s == nil {
		model = inputSection(out.File, ".debug_info")
		s = &output.Section{Name: name, Type: elf.SHT_PROGBITS, Align: 1}
		out.Add(s)
	} else if model.Relocs != nil {
		out.Of(model.Relocs).Dropped = true
	}
	s.Data = data
	s.Flags &^= elf.SHF_COMPRESSED
	if model == nil {
		return
	}
	switch p, err := packingOf(out.File, model); {
	case err != nil || p.method == 0:
	case p.gnu:
		s.Data = p.pack(data)
		s.Name = gnuName(name)
	default:
		s.Data = p.pack(data)
		s.Flags |= elf.SHF_COMPRESSED
		s.Align = model.Align
	}
}
