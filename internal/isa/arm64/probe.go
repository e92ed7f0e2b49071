package arm64

import (
	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
)

// The probes are spelled out here apart from the code that makes them, so that one checks the other.
const (
	probeDepth      = 32
	enterProbe word = 0xa9be1fe6 // stp x6, x7, [sp, #-32]!
	saveThird  word = 0xf9000be8 // str x8, [sp, #16]
	loadThird  word = 0xf9400be8 // ldr x8, [sp, #16]
	leaveProbe word = 0xa8c21fe6 // ldp x6, x7, [sp], #32

	loadCounter  word = 0xc85f7ce6 // ldxr x6, [x7]
	addOne       word = 0x910004c6 // add x6, x6, #1
	storeCounter word = 0xc8087ce6 // stxr w8, x6, [x7]
	retryCounter word = 0x35ffffa8 // cbnz w8, the ldxr

	saveWithTarget word = 0xa90103e8 // stp x8, x0, [sp, #16]
	copyTarget     word = 0xaa0003e6 // mov x6, x0
	stripTarget    word = 0xdac143e6 // xpaci x6
	saveTarget     word = 0xf9000fe6 // str x6, [sp, #24]
	lowNumber      word = 0xd2800006 // movz x6, #0
	highNumber     word = 0xf2a00006 // movk x6, #0, lsl #16
	linkBack       word = 0x10000047 // adr x7, behind the next
	enterRoutine   word = 0xd61f0100 // br x8
	landBack       word = 0xd503249f // bti j
)

// probeReader matches the parts of a probe in turn.
type probeReader struct {
	isa.Probe
	code []byte
	at   addr.In
}

func (r *probeReader) next() word {
	r.Size += instSize
	return wordAt(r.code, r.Size-instSize)
}

func (r *probeReader) take(words ...word) bool {
	for i, w := range words {
		if wordAt(r.code, r.Size+i*instSize) != w {
			return false
		}
	}
	r.Size += len(words) * instSize
	return true
}

// address takes the two instructions that put an address in a register.
func (r *probeReader) address(in register, target *addr.In) bool {
	at := r.at + addr.In(r.Size)
	page, add := r.next(), r.next()
	*target = page.target(at) + add.low()
	return page.isADRP() && page.rd() == in && add.withBits(10, 12, 0) == opAdd.with(in, in)
}

// countsTargetOf takes the middle of the probe for an indirect branch.
func (r *probeReader) countsTargetOf(branch word) bool {
	if flow := registerBranchFlow(branch); !branch.isRegisterBranch() || flow != isa.IndirectCall && flow != isa.IndirectJump {
		return false
	}
	target, authenticates := uint32(branch.rn()), branch.bit(11)
	if !r.take(saveWithTarget.withBits(10, 5, target)) || authenticates && !r.take(copyTarget.withBits(16, 5, target), stripTarget, saveTarget) {
		return false
	}
	_, ok := r.number(6)
	return ok && r.address(8, &r.Routine) && r.take(linkBack, enterRoutine, landBack)
}

// ReadProbe implements isa.Reader.
func (Arch) ReadProbe(code []byte, at addr.In, next []byte) (isa.Probe, bool) {
	r := probeReader{code: code, at: at}
	if !r.take(enterProbe) {
		ok := r.countsWithoutStack(wordAt(next, 0))
		return r.Probe, ok
	}
	r.Steps = []isa.Step{{Offset: instSize, Depth: probeDepth}}
	var ok bool
	if r.take(saveThird) {
		ok = r.address(7, &r.Counter) && r.take(loadCounter, addOne, storeCounter, retryCounter)
	} else {
		ok = r.countsTargetOf(wordAt(next, 0))
	}
	ok = ok && r.take(loadThird, leaveProbe)
	return r.Probe, ok
}
