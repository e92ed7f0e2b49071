package user

import (
	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/table"
)

// readGOT finds the slots that hold an address of code. In a file with fixed
// addresses they have no relocation of either kind, but the GOT holds nothing
// other than addresses and TLS offsets, which are small or negative.
func readGOT(in *table.Input) error {
	if in.PositionIndependent() {
		return nil
	}
	for _, s := range in.File.LoadedSections() {
		if s.Name != ".got" && s.Name != ".got.plt" {
			continue
		}
		for at := s.Start; at+8 <= s.End; at += 8 {
			word, _ := in.File.WordAt(at)
			in.AddPointer(at, addr.In(word), isa.Abs64, program.ByPointer)
		}
	}
	return nil
}
