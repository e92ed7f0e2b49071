package verify

import (
	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/format/unwind"
)

// checkSigners makes sure that code which signs a return address with the address of one of
// its instructions moved whole, and that no old copy of it jumps into the new one on the way.
func checkSigners(p *pair) error {
	if p.signing == nil {
		return nil
	}
	for i := range p.m.Fragments {
		f := &p.m.Fragments[i]
		for s := range f.Spans {
			if !f.Whole && p.signing.SignsWithAddress(p.old.BytesAt(s.In, int(s.InSize))) {
				p.differ(s.In, "signs or authenticates with the address of an instruction, but its blocks were laid out anew")
			}
		}
	}
	for _, r := range p.m.Forwarders {
		mark := addr.In(p.arch.Traits().Align)
		if !p.isFunction(r.Start) && p.signing.SignsWithAddress(p.old.BytesAt(r.Start-mark, int(mark))) {
			p.differ(r.Start, "signs with its old address, and goes on in the new copy")
		}
	}
	return nil
}

// signerFor returns the signing instruction that goes with a copy of code which named was.
// Unlike a pointer, it must be that of the very same copy.
func (p *pair) signerFor(s *stretch, was addr.In) addr.Out {
	if s.shift == 0 {
		return was.Unmoved()
	}
	return p.m.Exact(was)
}

// withMovedSigner returns the input's unwind rules at an address as they must be in a span's output.
func (p *pair) withMovedSigner(state *unwind.State, s addrmap.Span, at addr.In) *unwind.State {
	if s.Kind != addrmap.Copied {
		state = state.Before(at)
	}
	if state == nil || state.Signer() == 0 {
		return state
	}
	return state.SignedAt(addr.In(p.m.Exact(state.Signer())))
}

// namesSigner reports whether the input's instruction at that address names a signer.
func (p *pair) namesSigner(at addr.In) bool {
	return p.signing != nil && p.signing.NamesSigner(p.oldBytes(at))
}
