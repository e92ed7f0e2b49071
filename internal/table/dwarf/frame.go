package dwarf

import (
	"fmt"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/format/unwind"
	"github.com/gobolt/gobolt/internal/table"
	"github.com/gobolt/gobolt/internal/table/cfi"
)

// rewriteFrames returns the new .debug_frame, without the FDEs of code that the linker discarded.
func rewriteFrames(out *table.Output, debugFrame []byte) ([]byte, error) {
	old, err := unwind.ParseDebug(unwind.Section{Name: ".debug_frame", Data: debugFrame, Order: out.File.Order, PointerSize: out.File.PointerSize()})
	if err != nil {
		return nil, err
	}
	var carrier cfi.Carrier
	var starts []addr.In
	var fdes []unwind.OutFDE
	var lost []addr.In
	for _, fde := range old.FDEs {
		if s := out.File.SectionAt(fde.Start); s == nil || !s.IsCode() || fde.Size() == 0 {
			continue
		}
		if !out.Map.IsVacated(fde.Start) {
			fdes = append(fdes, unwind.OutFDE{Range: fde.Unmoved(), CIE: fde.CIE, Program: fde.Program})
		}
		fde.LSDA = 0
		if fde.Check() == nil {
			carrier.FDEs = append(carrier.FDEs, fde)
			starts = append(starts, fde.Start)
		} else if out.Map.Moved(fde.Start) {
			lost = append(lost, fde.Start)
		}
	}
	if len(lost) > 0 {
		out.Warn(fmt.Sprintf(".debug_frame: dropped %d entries whose rules cannot be carried to another address, such as that of %s",
			len(lost), out.Program.Describe(lost[0])))
	}
	carrier.Index = addr.NewIndex(starts)
	moved, err := carrier.Carry(out)
	if err != nil {
		return nil, fmt.Errorf(".debug_frame: %w", err)
	}
	for _, ofFragment := range moved {
		for _, frame := range ofFragment {
			fdes = append(fdes, frame.OutFDE)
		}
	}
	return unwind.EncodeDebug(fdes), nil
}
