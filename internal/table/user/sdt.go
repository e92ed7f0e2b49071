package user

import (
	"bytes"
	"encoding/binary"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/table"
)

// probeNotes are the SDT notes. Each starts with the address of a nop on which tracers put a breakpoint.
type probeNotes struct {
	section *input.Section
	notes   []input.Note
}

func (t *probeNotes) Read(in *table.Input) error {
	const typeProbe = 3
	t.section = in.File.Section(".note.stapsdt")
	if t.section == nil {
		return nil
	}
	in.Claim(t.section)
	notes, err := in.File.Notes(t.section)
	for _, n := range notes {
		if n.Owner == "stapsdt" && n.Type == typeProbe && len(n.Desc) >= 8 {
			t.notes = append(t.notes, n)
			in.Enter(probeSite(n), program.AsSite)
		}
	}
	return err
}

func (t *probeNotes) Write(out *table.Output) error {
	if t.section == nil {
		return nil
	}
	s := out.Of(t.section)
	if !s.Loaded() {
		s.Data = bytes.Clone(s.Data)
	}
	for _, n := range t.notes {
		binary.LittleEndian.PutUint64(s.Data[n.DescOffset:], uint64(out.Map.Exact(probeSite(n))))
	}
	return nil
}

func probeSite(n input.Note) addr.In { return addr.In(binary.LittleEndian.Uint64(n.Desc)) }
