package x86

import (
	"bytes"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
)

// The probes are spelled out here apart from the code that makes them, so that one checks the other.
const (
	redZone        = 128
	lockedInc      = "\xf0\x48\xff\x05"
	skipRedZone    = "\x48\x8d\x64\x24\x80"
	saveFlags      = "\x50\x9f\x0f\x90\xc0"                             // push rax; lahf; seto al
	restoreFlags   = "\x04\x7f\x9e\x58\x48\x8d\xa4\x24\x80\x00\x00\x00" // add al, 127; sahf; pop rax; lea rsp
	dropOne        = "\x48\x8d\x64\x24\x08"
	dropOneAndZone = "\x48\x8d\xa4\x24\x88\x00\x00\x00"
	dropTwoAndZone = "\x48\x8d\xa4\x24\x90\x00\x00\x00"
)

// probeReader matches the parts of a probe in turn.
type probeReader struct {
	isa.Probe
	code []byte
	at   addr.In
}

func (r *probeReader) take(text string, operandSize int) bool {
	rest := r.code[r.Size:]
	if len(rest) < len(text)+operandSize || string(rest[:len(text)]) != text {
		return false
	}
	r.Size += len(text) + operandSize
	return true
}

// aimed takes an instruction that ends in a relative field.
func (r *probeReader) aimed(opcode string, target *addr.In) bool {
	if !r.take(opcode, 4) {
		return false
	}
	*target = r.at + addr.In(int64(r.Size)+isa.Rel32.Get(r.code[r.Size-4:]))
	return true
}

func (r *probeReader) step(offset int, depth uint16) {
	r.Steps = append(r.Steps, isa.Step{Offset: uint8(offset), Depth: depth})
}

// callsCountRoutine takes the push of a counter's number and the call. depth is the stack's before them.
func (r *probeReader) callsCountRoutine(depth uint16) bool {
	if !r.take("\x68", 4) {
		return false
	}
	r.step(r.Size, depth+8)
	return r.aimed("\xe8", &r.Routine)
}

// countsBelowFlags takes what lies between the saving of the flags and their restoring.
func (r *probeReader) countsBelowFlags() bool {
	const depth = redZone + 8
	if r.aimed(lockedInc, &r.Counter) {
		return true
	}
	ok := r.callsCountRoutine(depth) && r.take(dropOne, 0)
	r.step(r.Size, depth)
	return ok
}

// ReadProbe implements isa.Reader.
func (a Arch) ReadProbe(code []byte, at addr.In, next []byte) (isa.Probe, bool) {
	r := probeReader{code: code, at: at}
	if r.aimed(lockedInc, &r.Counter) {
		r.ChangesFlags = true
		return r.Probe, true
	}
	if !r.take(skipRedZone, 0) {
		var ok bool
		switch {
		case bytes.HasPrefix(code, []byte(saveThree)):
			ok = r.countsInline(a, next)
		case bytes.HasPrefix(code, []byte(parkAX)):
			ok = r.countsParkingAX()
		default:
			ok = r.countsCallTarget(a, next)
		}
		return r.Probe, ok
	}
	r.step(r.Size, redZone)
	if r.callsCountRoutine(redZone) {
		r.ChangesFlags = true
		ok := r.take(dropOneAndZone, 0)
		return r.Probe, ok
	}
	if r.take(saveFlags, 0) {
		r.step(len(skipRedZone)+1, redZone+8)
		ok := r.countsBelowFlags() && r.take(restoreFlags, 0)
		r.step(r.Size-len(dropTwoAndZone), redZone)
		return r.Probe, ok
	}
	var push, branch isa.Inst
	a.Decode(code[r.Size:], at+addr.In(r.Size), &push)
	a.Decode(next, 0, &branch)
	if push.Flow != isa.Plain || branch.Flow != isa.IndirectCall && branch.Flow != isa.IndirectJump ||
		!pushesTarget(code[r.Size:][:push.Len], next[:branch.Len]) {
		return r.Probe, false
	}
	r.Size += int(push.Len)
	if push.Field != isa.NoField {
		r.Operand = push.Target
	}
	r.step(r.Size, redZone+8)
	ok := r.take("\x68", 4)
	r.step(r.Size, redZone+16)
	ok = ok && r.aimed("\xe8", &r.Routine) && r.take(dropTwoAndZone, 0)
	return r.Probe, ok
}

// groupOperand is the operand of an instruction with the opcode 0xff.
type groupOperand struct {
	segment, addressSize, rex, rm, sib byte
	direct, based                      bool
	displacement                       int64
}

// readGroupOperand takes one whole instruction, and also returns the operation's number. A push runs at a stack that is lower by depth.
func readGroupOperand(inst []byte, depth int64) (o groupOperand, operation byte) {
	prefixes, rest, found := bytes.Cut(inst, []byte{0xff})
	if !found || len(rest) == 0 {
		return o, 0
	}
	for _, b := range prefixes {
		switch {
		case b == 0x64 || b == 0x65:
			o.segment = b
		case b == 0x67:
			o.addressSize = b
		case b&0xf0 == 0x40:
			o.rex = b & 3
		case b != 0x3e && b != 0x2e && b != 0xf2:
			return o, 0
		}
	}
	mod, operation := rest[0]>>6, rest[0]>>3&7
	o.rm = rest[0] & 7
	o.direct = mod == 3
	rest = rest[1:]
	base := o.rm
	if !o.direct && o.rm == 4 && len(rest) > 0 {
		o.sib = rest[0]
		base = rest[0] & 7
		rest = rest[1:]
	}
	o.based = mod != 0 || base != 5
	switch {
	case !o.based && o.rm == 5: // relative to the instruction; the caller compares the targets
	case len(rest) == 1:
		o.displacement = isa.Rel8.Get(rest)
	case len(rest) == 4:
		o.displacement = isa.Rel32.Get(rest)
	}
	if !o.direct && base == 4 && o.rex&1 == 0 && operation == 6 {
		o.displacement -= depth
	}
	return o, operation
}

// pushesTarget reports whether push, below the red zone, reads what branch jumps to.
func pushesTarget(push, branch []byte) bool {
	pushed, operation := readGroupOperand(push, redZone)
	target, _ := readGroupOperand(branch, 0)
	return operation == 6 && pushed == target
}
