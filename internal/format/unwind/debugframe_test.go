package unwind

import (
	"encoding/binary"
	"slices"
	"testing"
)

// FuzzDebugFrame wants any section that can be read to cover the same code once it is written again.
func FuzzDebugFrame(f *testing.F) {
	f.Add([]byte{
		16, 0, 0, 0, 0xff, 0xff, 0xff, 0xff, 4, 0, 8, 0, 1, 0x78, 16, 0x0c, 7, 8, 0x90, 1,
		24, 0, 0, 0, 0, 0, 0, 0, 0, 0x10, 0, 0, 0, 0, 0, 0, 9, 0, 0, 0, 0, 0, 0, 0, 0x41, 0x0e, 16, 0})
	parse := func(data []byte) (*Frames, error) {
		return ParseDebug(Section{Name: ".debug_frame", Data: data, Order: binary.LittleEndian, PointerSize: 8})
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		in, err := parse(data)
		if err != nil {
			return
		}
		var fdes []OutFDE
		for _, fde := range in.FDEs {
			if fde.Check() != nil || fde.Start > 1<<62 {
				return
			}
			fdes = append(fdes, OutFDE{Range: fde.Unmoved(), CIE: fde.CIE, Program: fde.Program})
		}
		out, err := parse(EncodeDebug(fdes))
		if err != nil {
			t.Fatal(err)
		}
		if !slices.EqualFunc(in.FDEs, out.FDEs, func(a, b FDE) bool { return a.Range == b.Range && a.CIE.program == b.CIE.program }) {
			t.Errorf("read %+v, and then %+v", in.FDEs, out.FDEs)
		}
	})
}
