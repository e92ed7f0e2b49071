package lift

import (
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/reason"
)

// keepSigners acts on code whose signatures depend on where it runs. It moves whole: an instruction
// that authenticates reaches its signer only backwards, and so do the unwind rules, and nothing may
// come between a hint and the instruction that it modifies.
func (s *scanner) keepSigners() {
	frag := s.frag
	if s.signing == nil || !s.signing.SignsWithAddress(frag.Bytes(frag.Start)) {
		return
	}
	frag.Restrict(program.Rigid, reason.SignsWithAddress)
	for i := range s.refs {
		ref := &s.refs[i]
		switch {
		case ref.Use != program.TakesAddress || ref.MaybeData || ref.Field == isa.NoField || !s.signing.NamesSigner(frag.Bytes(frag.PlaceOf(*ref))):
		case frag.Contains(ref.Target):
			ref.Use = program.NamesSigner
		default:
			// An old copy of the one might then run with the new copy of the other.
			frag.Restrict(program.Pinned, reason.SignsWithAddress)
			s.found.notes = append(s.found.notes, note{target: ref.Target, why: reason.SignsWithAddress})
		}
	}
}

func (l *Lifter) namesSigner(code []byte) bool {
	return l.signing != nil && l.signing.NamesSigner(code)
}
