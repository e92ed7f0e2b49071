package user

import (
	"debug/elf"
	"errors"
	"fmt"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/format/unwind"
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/reason"
	"github.com/gobolt/gobolt/internal/table"
)

// Frames is .eh_frame, its search table and the exception tables that it names.
type Frames struct {
	file    *input.File
	section *input.Section
	// fdes are those that cover code; index finds them by address.
	fdes  []unwind.FDE
	index addr.Index
	// ownBase tells the FDEs whose landing pads are not relative to their start.
	ownBase []bool
}

// ReadFrames parses .eh_frame, which is needed before there is a program, to find its functions.
func ReadFrames(f *input.File) (*Frames, error) {
	t := &Frames{file: f, section: f.Section(".eh_frame")}
	header := unwind.Section{Order: f.Order, PointerSize: f.PointerSize()}
	header.Addr, header.Data = f.FrameHeader()
	if at := unwind.FramesOf(header); at != 0 && holdsRecord(f, at) && (t.section == nil || !t.section.Contains(at)) {
		return nil, fmt.Errorf("has its unwind tables at %s, which is not in a section .eh_frame; use the file as the linker wrote it", at)
	}
	if t.section == nil || !t.section.Loaded() || t.section.Data == nil {
		t.section = nil
		if f.Segment(elf.PT_GNU_EH_FRAME) != nil && f.Section(".eh_frame_hdr") == nil {
			return nil, errors.New("has unwind tables but no section .eh_frame; the file is damaged")
		}
		return t, nil
	}
	frames, err := unwind.Parse(t.unwindSection(t.section))
	if err != nil {
		return nil, err
	}
	t.fdes = frames.FDEs[:0]
	starts := make([]addr.In, 0, len(frames.FDEs))
	for _, fde := range unwind.InEffect(frames.FDEs, t.section.Start, header) {
		if s := f.SectionAt(fde.Start); s != nil && s.IsCode() {
			t.fdes = append(t.fdes, fde)
			starts = append(starts, fde.Start)
		}
	}
	t.index = addr.NewIndex(starts)
	return t, nil
}

// holdsRecord reports whether an unwind entry may be loaded at an address. strip -R .eh_frame leaves zeros there, or nothing.
func holdsRecord(f *input.File, at addr.In) bool {
	for _, s := range f.Segments {
		if s.Type == elf.PT_LOAD && s.Stored().Contains(at) && s.Stored().End-at >= 4 {
			return f.Order.Uint32(f.Data[s.Offset+addr.Offset(at-s.Addr):]) != 0
		}
	}
	return false
}

func (t *Frames) unwindSection(s *input.Section) unwind.Section {
	return unwind.Section{Name: s.Name, Addr: s.Start, Data: s.Data, Order: t.file.Order, PointerSize: t.file.PointerSize()}
}

// Ranges returns the code that each entry covers.
func (t *Frames) Ranges() []addr.Range {
	ranges := make([]addr.Range, len(t.fdes))
	for i := range t.fdes {
		ranges[i] = t.fdes[i].Range
	}
	return ranges
}

// lsda returns the exception table of an FDE, or nil if it has none.
func (t *Frames) lsda(fde *unwind.FDE) (*unwind.LSDA, error) {
	if fde.LSDA == 0 {
		return nil, nil
	}
	s := t.file.SectionAt(fde.LSDA)
	if s == nil {
		return nil, fmt.Errorf(".eh_frame: the exception table at %s lies in no section", fde.LSDA)
	}
	return unwind.ParseLSDA(t.unwindSection(s), fde.LSDA, fde.Range)
}

// Read implements table.Table.
func (t *Frames) Read(in *table.Input) error {
	if t.section == nil {
		return nil
	}
	for _, s := range in.File.LoadedSections() {
		if name := s.LinkedName(); name == ".eh_frame" || name == ".eh_frame_hdr" || name == ".gcc_except_table" {
			in.Claim(s)
		}
	}
	problems, lsdas := make([]reason.Reason, len(t.fdes)), make([]*unwind.LSDA, len(t.fdes))
	err := parallel.EachWith(in.Pool, len(t.fdes), func(_ *struct{}, i int) (err error) {
		lsdas[i], err = t.lsda(&t.fdes[i])
		if err != nil {
			problems[i] = reason.BadExceptionTable
		} else if t.fdes[i].Check() != nil {
			problems[i] = reason.UnmovableUnwindRules
		}
		return nil
	})
	t.ownBase = make([]bool, len(t.fdes))
	var covered addr.Range
	var lastCIE *unwind.CIE
	for rank := range t.index.Len() {
		i := t.index.Item(rank)
		fde := &t.fdes[i]
		if fde.CIE != lastCIE {
			lastCIE = fde.CIE
			in.Enter(fde.CIE.Personality, program.ByExport|program.ByCall)
		}
		if fde.Overlaps(covered) {
			in.PinRange(addr.Range{Start: covered.Start, End: max(covered.End, fde.End)}, reason.OverlappingUnwindEntries)
		}
		if fde.End > covered.End {
			covered = fde.Range
		}
		if problems[i] != "" {
			in.PinRange(fde.Range, problems[i])
			for _, frag := range in.FragmentsIn(fde.Range) {
				frag.NoProbes = true // an entry thunk would need the rules
			}
		}
		t.ownBase[i] = lsdas[i] != nil && lsdas[i].ExplicitBase
		constrain(in, fde, lsdas[i])
	}
	return err
}

func constrain(in *table.Input, fde *unwind.FDE, lsda *unwind.LSDA) {
	if frag := in.FragmentAt(fde.Start); frag != nil && fde.End > frag.Limit {
		in.KeepTogether(fde.Range, reason.SharedUnwindEntry)
	}
	// Unwinders and debuggers know a signal frame by its very bytes.
	if fde.CIE.Signal {
		in.KeepTogether(fde.Range, reason.SignalReturn)
	}
	if in.Arch.Traits().ReturnSigning != nil && fde.NamesSigner() {
		in.KeepTogether(fde.Range, reason.SignerInUnwindRules)
		// Landing pads with a base of their own would need the rules encoded anew.
		if lsda != nil && lsda.ExplicitBase {
			in.PinRange(fde.Range, reason.SignerInUnwindRules)
		}
	}
	if lsda == nil {
		return
	}
	relocatable := in.File.SectionAt(fde.LSDA).Flags&elf.SHF_WRITE != 0 || in.File.DynamicEntry(elf.DT_TEXTREL) != nil
	if lsda.Actions.Absolute() && in.PositionIndependent() || lsda.Actions != nil && relocatable {
		in.PinRange(fde.Range, reason.RelocatedExceptionTable)
	}
	for _, site := range lsda.Sites {
		if site.Pad != 0 {
			in.Lifter.AddLandingPad(site.Start, site.Pad)
		}
	}
}
