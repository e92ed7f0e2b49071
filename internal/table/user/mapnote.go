package user

import (
	"debug/elf"
	"io"

	"github.com/gobolt/gobolt/internal/image"
	"github.com/gobolt/gobolt/internal/mapnote"
	"github.com/gobolt/gobolt/internal/table"
)

// mapNote leaves the address map in the output, in place of an earlier rewrite's.
type mapNote struct{}

func (mapNote) Read(*table.Input) error { return nil }

func (mapNote) Write(out *table.Output) error {
	if old := out.File.Section(mapnote.SectionName); old != nil && !old.Loaded() {
		out.Drop(old)
	}
	input, m := mapnote.Identify(out.File), out.Map
	out.Add(&image.Section{Name: mapnote.SectionName, Type: elf.SHT_NOTE, Align: 4,
		Stream: func(w io.Writer) error {
			if err := mapnote.Write(out.Pool, w, input, m); err != nil || !out.Program.KeepsAllOldCopies() {
				return err
			}
			_, err := w.Write(mapnote.CopiesNote(out.Program.CopiesFrom))
			return err
		}})
	return nil
}
