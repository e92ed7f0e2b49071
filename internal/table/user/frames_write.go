package user

import (
	"debug/elf"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/elffile"
	"github.com/gobolt/gobolt/internal/image"
	"github.com/gobolt/gobolt/internal/table"
	"github.com/gobolt/gobolt/internal/table/framecarry"
	"github.com/gobolt/gobolt/internal/unwind"
)

// Write implements table.Table.
func (t *Frames) Write(out *table.Output) error {
	if t.section == nil {
		return nil
	}
	frames, err := framecarry.Carrier{FDEs: t.fdes, Index: t.index, LSDA: t.lsda, OwnBase: t.ownBase}.Carry(out)
	if err != nil {
		return err
	}
	fdes := make([]unwind.OutFDE, 0, len(t.fdes)+len(frames))
	for i := range t.fdes {
		if fde := &t.fdes[i]; !out.Map.IsVacated(fde.Start) {
			fdes = append(fdes, unwind.OutFDE{Range: fde.Unmoved(), CIE: fde.CIE, LSDA: fde.LSDA.Unmoved(), Program: fde.Program})
		}
	}
	if fdes, err = writeLSDAs(out, fdes, frames); err != nil {
		return err
	}
	movePersonalities(out.Map, fdes)
	fdes = append(fdes, out.Frames...)
	t.retire(out)
	return writeFrameSections(out, fdes)
}

// writeLSDAs writes the new exception tables, and appends the new frames to fdes.
func writeLSDAs(out *table.Output, fdes []unwind.OutFDE, frames [][]framecarry.Frame) (_ []unwind.OutFDE, err error) {
	s := &image.Section{Name: out.FreshName(".gcc_except_table.gobolt"), Type: elf.SHT_PROGBITS, Align: 4}
	at := out.Next(s.Flags, s.Align)
	for _, ofFragment := range frames {
		for _, frame := range ofFragment {
			if frame.HasLSDA {
				frame.LSDA = at + addr.Out(len(s.Data))
				if s.Data, err = unwind.AppendLSDA(s.Data, at, frame.Range, frame.Sites, frame.Actions); err != nil {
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
func retireSection(out *table.Output, s *elffile.Section) {
	out.Drop(s)
	old := out.Of(s)
	if clear(old.Data); out.Program.IsNamed(s) {
		old.Name, old.Type, old.Dropped = out.FreshName(".gobolt.org"+s.Name), elf.SHT_PROGBITS, false
	}
}

func writeFrameSections(out *table.Output, fdes []unwind.OutFDE) error {
	frame := &image.Section{Name: ".eh_frame", Type: elf.SHT_PROGBITS, Align: 8}
	header := &image.Section{Name: ".eh_frame_hdr", Type: elf.SHT_PROGBITS, Align: 4}
	data, index, err := unwind.Encode(out.Next(frame.Flags, frame.Align), fdes)
	if err != nil {
		return err
	}
	frame.Data = data
	out.Load(frame)
	if header.Data, err = unwind.EncodeHeader(out.Next(header.Flags, header.Align), frame.Addr, index); err != nil {
		return err
	}
	out.Load(header)
	out.Describe(elf.PT_GNU_EH_FRAME, header)
	return nil
}
