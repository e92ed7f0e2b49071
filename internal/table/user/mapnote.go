package user

import (
	"debug/elf"
	"io"

	"github.com/gobolt/gobolt/internal/addrmap/note"
	"github.com/gobolt/gobolt/internal/elf/output"
	"github.com/gobolt/gobolt/internal/table"
)

// mapNote leaves the address map in the output, in place of an earlier rewrite's.
type mapNote struct{}

func (mapNote) Read(*table.Input) error { return nil }

func (mapNote) Write(out *table.Output) error {
	if old := out.File.Section(note.SectionName); old != nil && !old.Loaded() {
		out.Drop(old)
	}
	m := out.Map
	out.Add(&output.Section{Name: note.SectionName, Type: elf.SHT_NOTE, Align: 4,
		Stream: func(w io.Writer) error {
			if err := note.Write(out.Pool, w, note.Identify(out.File), m); err != nil || !out.Program.KeepsAllOldCopies() {
				return err
			}
			_, err := w.Write(note.CopiesNote(out.Program.CopiesFrom))
			return err
		}})
	return nil
}
