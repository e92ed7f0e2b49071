package x86

import (
	"encoding/binary"

	"github.com/gobolt/gobolt/internal/isa"
)

// The fixed parts of the probes for Go's code, which use no stack.
const (
	parkAX      = "\x66\x4c\x0f\x6e\xf8"                 // movq xmm15, rax
	unparkAX    = "\x66\x4c\x0f\x7e\xf8\x45\x0f\x57\xff" // movq rax, xmm15; xorps xmm15, xmm15
	leaSlot     = "\x4c\x8d\x2d"                         // lea r13
	loopBarrier = "\x0f\xae\xf0"                         // mfence

	checkDistance = "\x4d\x29\xec\x49\x81\xfc\xff\xff\xff\x7f\x77\x4c\xb8" // sub r12, r13; cmp r12; ja; mov eax
	// lea r13d, [rax+1]; shl r13; add eax, r12d; or r12, r13; imul eax; imul rax
	hashKey    = "\x44\x8d\x68\x01\x49\xc1\xe5\x20\x44\x01\xe0\x4d\x09\xec\x69\xc0\xb1\x79\x37\x9e\x48\x69\xc0"
	pickBucket = "\x48\xc1\xe8\x20\xb0\x08" // shr rax; mov al, 8
	// add r13, rax; the search of the bucket
	searchSlots = "\x49\x01\xc5\x49\x8b\x45\xf8\x4c\x39\xe0\x74\x1a\x48\x85\xc0\x75\x08\xf0\x4d\x0f\xb1\x65\xf8\xeb\xea\x41\x80\xc5\x10\x73\xe4"
	incSlot     = "\xf0\x49\xff\x45\x00" // lock inc [r13]
)

// countsParkingAX takes the probe for an edge that keeps the flags.
func (r *probeReader) countsParkingAX() bool {
	r.BorrowsRegisters = true
	ok := r.take(parkAX+"\x9f\x0f\x90\xc0", 0) && r.aimed(lockedInc, &r.Counter) && r.take("\x04\x7f\x9e"+unparkAX, 0)
	r.take(loopBarrier, 0)
	return ok
}

// countsCallTarget takes the probe for the call through a register that next starts with.
func (r *probeReader) countsCallTarget(a Arch, next []byte) bool {
	var call isa.Inst
	a.Decode(next, 0, &call)
	if call.Flow != isa.IndirectCall {
		return false
	}
	through, _ := readGroupOperand(next[:call.Len], 0)
	high := through.rex & 1
	toR15 := string([]byte{0x49 | high<<2, 0x89, 0xc7 | through.rm<<3})
	fromR15 := string([]byte{0x4c | high, 0x89, 0xf8 | through.rm})
	r.BorrowsRegisters, r.ChangesFlags = true, true
	if !through.direct || !r.take(toR15+parkAX+"\x4d\x89\xfc"+leaSlot, 4) || !r.take(checkDistance, 4) || !r.take(hashKey, 4) {
		return false
	}
	r.TableSize = uint64(binary.LittleEndian.Uint32(r.code[r.Size-4:]))
	return r.aimed(pickBucket+leaSlot, &r.Table) && r.aimed(searchSlots+leaSlot, &r.Counter) && r.take(incSlot+unparkAX+fromR15, 0)
}
