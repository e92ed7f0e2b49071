package unwind

import "github.com/gobolt/gobolt/internal/addr"

// On AArch64, a signature of the return address may depend on the address of the instruction that
// made it. The rules give that signer by their own place, so they can be copied but not encoded anew.

// signedWithAddress is the bit of DW_CFA_AARCH64_set_ra_state's first operand that says so.
const signedWithAddress = 2

// NamesSigner reports whether f's rules give the address of a signing instruction.
func (f *FDE) NamesSigner() bool {
	for d := f.CIE.decoder(f.Program); d.More(); {
		d.next()
		if d.op == opNegateRAStateWithPC || d.op == opSetRAState && d.reg&signedWithAddress != 0 {
			return true
		}
	}
	return false
}

// Signer returns the instruction whose address the return address is signed with, or 0.
func (s *State) Signer() addr.In { return s.signer }

// SignedAt returns the state with another signer.
func (s *State) SignedAt(signer addr.In) *State {
	moved := *s
	moved.signer = signer
	return &moved
}

// Before returns the state in code that is put before the instruction at an address, where s holds.
// The rules take a signer's work for done as soon as control reaches it.
func (s *State) Before(at addr.In) *State {
	if s == nil || s.signer == 0 || s.signer != at {
		return s
	}
	unsigned := s.SignedAt(0)
	unsigned.signed = false
	return unsigned
}

// sign executes one of the two instructions that may name a signer.
func (m *machine) sign(d *decoder) {
	withAddress, distance := m.signer == 0, addr.In(0)
	if d.op == opSetRAState {
		m.signed = d.reg != 0
		withAddress = d.reg&signedWithAddress != 0
		distance = addr.In(d.value)
	} else {
		m.signed = !m.signed
	}
	m.signer = 0
	if withAddress {
		m.signer = m.loc + distance
	}
}
