package x86

import "github.com/gobolt/gobolt/internal/isa"

// Effects implements isa.Reader. The flags in question are those that inc
// changes: all status flags but the carry.
func (Arch) Effects(code []byte) isa.Effects {
	var w *window
	if len(code) >= len(w) {
		w = (*window)(code)
	} else {
		w = new(window)
		copy(w[:], code)
	}
	d := decoder{w: w}
	d.readPrefixes()
	op := int(d.next())
	if op == 0x0f {
		op = escaped | int(d.next())
	}
	next := w[d.pos]
	switch group := next >> 3 & 7; {
	case op < 0x40 && op&7 < 6, 0x80 <= op && op <= 0x85, op == 0xa8, op == 0xa9, // arithmetic, cmp, test
		op == 0x69, op == 0x6b, op == escaped|0xaf, // imul
		op == 0x9d, op == escaped|0x2e, op == escaped|0x2f, // popf, ucomis, comis
		op == escaped|0xb0, op == escaped|0xb1, op == escaped|0xc0, op == escaped|0xc1, // cmpxchg, xadd
		op == escaped|0xb8, op == escaped|0xbc, op == escaped|0xbd, // popcnt, bsf, bsr
		(op == 0xf6 || op == 0xf7) && group != 2, // all but not
		(op == 0xfe || op == 0xff) && group < 2,  // inc, dec
		(op == 0xd0 || op == 0xd1) && group >= 4: // shifts by one
		return isa.SetsFlags
	case op&^0xf == 0x70, op&^0xf == escaped|0x80, op&^0xf == escaped|0x40, op&^0xf == escaped|0x90: // jcc, cmov, set
		if condition := op & 0xe; condition != 2 { // below and its opposite test only the carry
			return isa.ReadsFlags
		}
	case op == 0x9c, op == 0x9f, op == 0xe0, op == 0xe1, // pushf, lahf, loopne, loope
		(op == 0xda || op == 0xdb) && 0xc0 <= next && next < 0xe0,       // fcmov
		op == escaped|0x38 && next == 0xf6 && d.prefixes&prefixRep != 0: // adox
		return isa.ReadsFlags
	case op == escaped|0x05, op == escaped|0x34, op == 0xcd:
		return isa.SystemCall
	}
	return 0
}

// IsSystemCall implements isa.Reader.
func (a Arch) IsSystemCall(inst []byte) bool {
	// All of them are two bytes behind their prefixes, which rules out nearly all other instructions.
	const longest = 4
	n := len(inst)
	return n >= 2 && (inst[n-2] == 0x0f || inst[n-2] == 0xcd) && n <= longest && a.Effects(inst)&isa.SystemCall != 0
}
