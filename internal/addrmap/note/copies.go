package note

import (
	"debug/elf"
	"encoding/binary"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/elf/output"
)

// CopiesNote returns the note from which CopiesFrom reads an address.
func CopiesNote(from addr.In) []byte {
	return output.AppendNote(nil, output.NoteCopies, binary.LittleEndian.AppendUint64(nil, uint64(from)))
}

// CopiesFrom returns the address above which all code was added by rewrites without relocations.
// If there were none, that is the end of the file's memory.
func CopiesFrom(f *input.File) (end addr.In) {
	if s := f.Section(SectionName); s != nil && len(f.AddedSegments()) > 0 {
		notes, _ := f.Notes(s) // a damaged note costs only space
		for _, n := range notes {
			if n.Owner == output.NoteOwner && n.Type == uint32(output.NoteCopies) && len(n.Desc) == 8 {
				return max(addr.In(binary.LittleEndian.Uint64(n.Desc)), f.Segments[f.AddedSegments()[0]].Addr)
			}
		}
	}
	for _, s := range f.Segments {
		if s.Type == elf.PT_LOAD {
			end = max(end, s.Addr+addr.In(s.MemSize))
		}
	}
	return end
}
