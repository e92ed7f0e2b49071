package arm64

import "github.com/gobolt/gobolt/internal/addr"

// The fixed parts of the probes for Go's code, which use no stack.
var (
	park = []word{0x4e181e1e, 0x4e181e3f} // mov v30.d[1], x16; mov v31.d[1], x17
	// The atomic addition at x18, and the way back of x16 and x17.
	addAndUnpark = []word{0xc85f7e50, 0x91000610, 0xc8117e50, 0x35ffffb1, 0x4e183fd0, 0x4e183ff1}
	loopBarriers = []word{0xd50337bf, 0xd5033fdf} // dmb nsh; isb

	checkDistance = []word{0xcb110370, 0xd35ffe13, 0xb5000393} // sub x16, x27, x17; lsr x19; cbnz x19
	// add x20, x19, #1; lsl x20; add x19, x19, x16; orr x16, x16, x20; the factor in x20; mul w19
	hashKey    = []word{0x91000674, 0xd3607e94, 0x8b100273, 0xaa140210, 0xd28f3634, 0xf2b3c6f4, 0x1b147e73}
	pickBucket = []word{0x9b147e73, 0xd360fe73, 0x9278de73} // mul x19; lsr x19; and x19
	// add x17, x17, x19; the search of the bucket
	searchSlots = []word{0x8b130231, 0xc85f7e33, 0xb5000073, 0xc8147e30, 0x17fffffd,
		0x91002231, 0xeb10027f, 0x540000c0, 0x91002231, 0xf2401e3f, 0x54fffee1}
	addToSlot = []word{0xc85f7e33, 0x91000673, 0xc8147e33, 0x35ffffb4} // the atomic addition at x17
)

// number takes the movz and movk that put 32 bits in a register.
func (r *probeReader) number(in register) (value uint64, ok bool) {
	low, high := r.next(), r.next()
	value = uint64(low.bits(5, 16)) | uint64(high.bits(5, 16))<<16
	return value, low.withBits(5, 16, 0) == lowNumber.withBits(0, 5, uint32(in)) && high.withBits(5, 16, 0) == highNumber.withBits(0, 5, uint32(in))
}

// countsWithoutStack takes the probe for an edge, or that for the target of a call.
func (r *probeReader) countsWithoutStack(call word) bool {
	r.BorrowsRegisters = true
	if r.take(park...) {
		ok := r.address(18, &r.Counter) && r.take(addAndUnpark...)
		r.take(loopBarriers...)
		return ok
	}
	const toX27, fromX27 word = 0xaa0003fb, 0xaa1b03e0
	through := uint32(call.rn())
	var base addr.In
	if call.withBits(5, 5, 0) != opBLR || !r.take(toX27.withBits(16, 5, through)) || !r.address(17, &base) || !r.take(checkDistance...) {
		return false
	}
	r.ChangesFlags = true
	if _, ok := r.number(19); !ok || !r.take(hashKey...) {
		return false
	}
	size, ok := r.number(20)
	r.TableSize = size
	return ok && r.take(pickBucket...) && r.address(17, &r.Table) && r.take(searchSlots...) &&
		r.address(17, &r.Counter) && r.take(addToSlot...) && r.take(fromX27.withBits(0, 5, through))
}
