package arm64

// registers is a set. Its bit 31 is the stack pointer.
type registers uint32

// callerSaved are those that a call may change.
const callerSaved registers = 1<<19 - 1 | 1<<linkRegister

func (r register) orSP() registers { return 1 << r }

func (r register) orZero() registers { return 1 << r &^ (1 << spOrZero) }

func (set registers) has(r register) bool { return set>>r&1 != 0 }

// writes returns the general registers that an instruction changes. For rare ones it may name too many.
func (w word) writes() registers {
	switch group := w.bits(25, 4); {
	case w.isLoadStore():
		return w.accessWrites()
	case group>>1 == 0b100: // with an immediate
		kind, setsFlags := w.bits(23, 3), w.bit(29)
		if kind>>1 == 1 && !setsFlags || kind == 4 && w.bits(29, 2) != 3 {
			return w.rd().orSP()
		}
	case group&7 == 0b101: // with registers
		if w&0x1fe00000 == 0x1a400000 { // ccmp
			return 0
		} else if w&0x3fe00000 == 0x0b200000 { // add or sub, extended
			return w.rd().orSP()
		}
	case group>>1 == 0b101:
		return w.controlWrites()
	case group&7 == 0b111: // vector and floating point
		converts := w&0x5f000000 == 0x1e000000 && (!w.bit(21) || w.bits(10, 6) == 0)
		if extracts := w&0xbfe0ec00 == 0x0e002c00; !converts && !extracts {
			return 0
		}
	default: // scalable vectors
		return w.rd().orSP()
	}
	return w.rd().orZero()
}

func (w word) controlWrites() registers {
	switch {
	case w.isBL(), w.isRegisterBranch() && w.bit(21), w>>24 == 0xd4:
		return callerSaved
	case w == nop, w&^0xc0 == btiC&^0xc0:
		return 0
	case w&0xfffff01f == nop: // other hints sign pointers, or ask for features
		return ip0.orZero() | (ip0 + 1).orZero() | linkRegister.orZero()
	case w&0xffe00000 == 0xd5200000: // mrs, sysl
		return w.rd().orZero()
	}
	return 0
}

func (w word) accessWrites() (set registers) {
	loads, writesBack := w.bits(22, 2) != 0, false
	switch {
	case w.isLiteralLoad():
		loads = w.bits(30, 2) != 3
	case w.isOffsetAccess(), w&0x3b200c00 == 0x38200800: // or with a register's offset
		loads = loads && w.bits(22, 2)|w.bits(30, 2)<<2 != 0b1110 // prfm
	case w&0x3b200000 == 0x38000000: // with a signed offset
		writesBack = w.bit(10)
	case w.isPairAccess():
		loads, writesBack = w.bit(22), w.bit(23)
		if loads && !w.isVector() {
			set = w.r2().orZero()
		}
	case w&0xbe000000 == 0x0c000000: // vector structures
		writesBack = w.bit(23)
	case w&0x3fa00000 == 0x08800000: // ldar, stlr
		loads = w.bit(22)
	default: // exclusive, atomic and newer ones
		return w.rd().orZero() | w.r2().orZero() | w.rm().orZero() | (w.rm() + 1).orZero() | w.rn().orSP()
	}
	if loads && !w.isVector() {
		set |= w.rd().orZero()
	}
	if writesBack {
		set |= w.rn().orSP()
	}
	return set
}

// copies returns the general registers whose whole value an instruction stores, or may put in another register.
func (w word) copies() registers {
	switch {
	case w.isLoadStore() && !w.isVector() && !w.writes().has(w.rd()):
		if w.isPairAccess() {
			return w.rd().orZero() | w.r2().orZero()
		}
		return w.rd().orZero()
	case w.isMove():
		return w.rm().orZero()
	case w.isSelect():
		return w.rn().orZero() | w.rm().orZero()
	case w&0xfffffc00 == 0x9e670000: // fmov to a vector register
		return w.rn().orZero()
	}
	return 0
}

// readsCondition tells b.cond, csel, cset and their kin.
func (w word) readsCondition() bool { return w.isBCond() || w&0x1fe00000 == 0x1a800000 }

// isSelect tells csel of 64 bits.
func (w word) isSelect() bool { return w&0xffe00c00 == 0x9a800000 }
