package input

import (
	"debug/elf"
	"strings"

	"github.com/gobolt/gobolt/internal/addr"
)

// Note is an entry of a note section.
type Note struct {
	Owner      string
	Type       uint32
	Desc       []byte
	DescOffset uint64 // in the section
}

// Property returns the first word of a GNU property, or 0 if the file has none of that type.
func (f *File) Property(kind uint32) uint32 {
	const typeProperties, headerSize = 5, 8
	s := f.Section(".note.gnu.property")
	if s == nil {
		return 0
	}
	notes, _ := f.Notes(s) // the loader ignores a damaged one too
	for _, n := range notes {
		for rest := n.Desc; n.Owner == "GNU" && n.Type == typeProperties && len(rest) >= headerSize+4; {
			if f.Order.Uint32(rest) == kind {
				return f.Order.Uint32(rest[headerSize:])
			}
			rest = rest[min(headerSize+addr.AlignUp(uint64(f.Order.Uint32(rest[4:])), 8), uint64(len(rest))):]
		}
	}
	return 0
}

// Notes returns the entries of a note section.
func (f *File) Notes(s *Section) ([]Note, error) {
	align := uint64(4)
	if s.Align == 8 {
		align = 8
	}
	var notes []Note
	c := f.Cursor(s)
	skipPadding := func() { c.Skip(min(addr.AlignUp(c.Offset(), align)-c.Offset(), c.Remaining())) }
	for c.More() {
		ownerSize, descSize, kind := c.U32(), c.U32(), c.U32()
		n := Note{Owner: strings.TrimRight(string(c.Bytes(uint64(ownerSize))), "\x00"), Type: kind}
		skipPadding()
		n.DescOffset = c.Offset()
		n.Desc = c.Bytes(uint64(descSize))
		skipPadding()
		if c.Err() == nil {
			notes = append(notes, n)
		}
	}
	return notes, c.Err()
}

// BuildID returns the GNU build-id's note and section, or a nil section if there is none.
func (f *File) BuildID() (Note, *Section) {
	const typeBuildID = 3
	for _, s := range f.Sections {
		if s.Type != elf.SHT_NOTE {
			continue
		}
		notes, _ := f.Notes(s) // another owner's damaged note does not matter here
		for _, n := range notes {
			if n.Owner == "GNU" && n.Type == typeBuildID {
				return n, s
			}
		}
	}
	return Note{}, nil
}
