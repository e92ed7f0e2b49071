package user

import (
	"debug/elf"
	"slices"
	"strings"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/elf/output"
	"github.com/gobolt/gobolt/internal/format/unwind"
	"github.com/gobolt/gobolt/internal/table"
	"github.com/gobolt/gobolt/internal/table/cfi"
)

// Write implements table.Table.
func (t *Frames) Write(out *table.Output) error {
	if t.section == nil {
		return nil
	}
	frames, err := cfi.Carrier{FDEs: t.fdes, Index: t.index, LSDA: t.lsda, OwnBase: t.ownBase}.Carry(out)
	if err != nil {
		return err
	}
	fdes := make([]unwind.OutFDE, 0, len(t.fdes)+len(frames))
	for i := range t.fdes {
		if fde := &t.fdes[i]; !out.Map.IsVacated(fde.Start) {
			fdes = append(fdes, unwind.OutFDE{Range: fde.Unmoved(), CIE: fde.CIE, LSDA: fde.LSDA.Unmoved(), Program: fde.Program})
		}
	}
	dropUnusedLSDAs(out, fdes)
	fdes, err = writeLSDAs(out, fdes, frames)
	if err != nil {
		return err
	}
	movePersonalities(out.Map, fdes)
	fdes = append(fdes, out.Frames...)
	t.retire(out)
	return writeFrameSections(out, fdes)
}

const addedLSDAs = ".gcc_except_table.gobolt"

// dropUnusedLSDAs removes the exception tables of earlier rewrites that no staying frame names.
func dropUnusedLSDAs(out *table.Output, staying []unwind.OutFDE) {
	for _, s := range out.File.AddedSections() {
		names := func(fde unwind.OutFDE) bool { return s.Contains(addr.In(fde.LSDA)) }
		if strings.HasPrefix(s.Name, addedLSDAs) && !slices.ContainsFunc(staying, names) {
			out.Drop(s)
		}
	}
}

// writeLSDAs writes the new exception tables, and appends the new frames to fdes.
func writeLSDAs(out *table.Output, fdes []unwind.OutFDE, frames [][]cfi.Frame) (_ []unwind.OutFDE, err error) {
	s := &output.Section{Name: out.FreshName(addedLSDAs), Type: elf.SHT_PROGBITS, Align: 4}
	at := out.Next(s.Flags, s.Align)
	for _, ofFragment := range frames {
		for _, frame := range ofFragment {
			if frame.HasLSDA {
				frame.LSDA = at + addr.Out(len(s.Data))
				s.Data, err = unwind.AppendLSDA(s.Data, at, frame.Range, frame.Sites, frame.Actions)
				if err != nil {
					return nil, err
				}
			}
			fdes = append(fdes, frame.OutFDE)
		}
	}
	if len(s.Data) > 0 {
		out.Load(s)
	}
	return fdes, nil
}

func movePersonalities(m *addrmap.Map, fdes []unwind.OutFDE) {
	moved := map[*unwind.CIE]*unwind.CIE{}
	for i := range fdes {
		old := fdes[i].CIE
		if moved[old] == nil {
			cie := *old
			cie.Personality = addr.In(m.Pointer(old.Personality))
			moved[old] = &cie
		}
		fdes[i].CIE = moved[old]
	}
}

// retire removes the old tables. Static programs register .eh_frame by its
// address, so there it stays, but empty: the unwinder then finds the new one
// through the program headers.
func (t *Frames) retire(out *table.Output) {
	for _, s := range out.File.LoadedSections() {
		if s == t.section || s.Name == ".eh_frame_hdr" {
			retireSection(out, s)
		}
	}
}

// retireSection empties a loaded section, and drops it unless something holds its address.
func retireSection(out *table.Output, s *input.Section) {
	out.Drop(s)
	old := out.Of(s)
	clear(old.Data)
	// The input's code cannot know the address of what an earlier rewrite added.
	if out.Program.IsNamed(s) && !slices.Contains(out.File.AddedSections(), s) {
		old.Name = out.FreshName(".gobolt.org" + s.Name)
		old.Type = elf.SHT_PROGBITS
		old.Dropped = false
	}
}

func writeFrameSections(out *table.Output, fdes []unwind.OutFDE) error {
	frame := &output.Section{Name: ".eh_frame", Type: elf.SHT_PROGBITS, Align: 8}
	header := &output.Section{Name: ".eh_frame_hdr", Type: elf.SHT_PROGBITS, Align: 4}
	data, index, err := unwind.Encode(out.Next(frame.Flags, frame.Align), fdes)
	if err != nil {
		return err
	}
	frame.Data = data
	out.Load(frame)
	header.Data, err = unwind.EncodeHeader(out.Next(header.Flags, header.Align), frame.Addr, index)
	if err != nil {
		return err
	}
	out.Load(header)
	out.Describe(elf.PT_GNU_EH_FRAME, header)
	return nil
}
