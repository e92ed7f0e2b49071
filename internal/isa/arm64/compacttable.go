package arm64

import (
	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
)

// gcc and clang each expand a switch to three instructions in a row, and then a br:
//
//	ldrb  wE, [xT, wI, uxtw]        adr   xB, label
//	adr   xB, label                 ldrb  wE, [xT, xI]
//	add   xR, xB, wE, sxtb #2       add   xR, xB, xE, lsl #2
//
// They count on nothing of E and B afterwards. Only the operands that they use are
// recognized, so that a program's own arithmetic on labels does not pass for this.

const compactJumpSize = 3 * instSize

// switchCode is those three instructions.
type switchCode struct {
	isa.CompactJumpTable
	load, label, add word
}

// ReadCompactJumpTable implements isa.PagedAddressing.
func (Arch) ReadCompactJumpTable(code []byte, at addr.In) (isa.CompactJumpTable, bool) {
	d, is := readCompactJumpTable(code, at)
	return d.CompactJumpTable, is
}

func readCompactJumpTable(code []byte, at addr.In) (d switchCode, is bool) {
	const (
		ldrb, ldrh, ldrw, ldrsw = 0x38600800, 0x78600800, 0xb8600800, 0xb8a00800
		uxtw, lsl               = 2, 3
	)
	d.Range = addr.Range{Start: at, End: at + compactJumpSize}
	d.load, d.label, d.add = wordAt(code, 0), wordAt(code, instSize), wordAt(code, 2*instSize)
	labelAt := at + instSize
	ofClang := d.load.isADR()
	if ofClang {
		d.load, d.label = d.label, d.load
		labelAt = at
	}
	size, kind, extension := d.load.bits(30, 2), d.load&0xffe00c00, d.load.bits(13, 3)
	entry, base := d.load.rd(), d.label.rd()
	if !d.label.isADR() || size > 0 && !d.load.bit(12) || d.add.rn() != base || d.add.rm() != entry || entry == base ||
		max(entry, base, d.add.rd(), d.load.rn(), d.load.rm()) == spOrZero {
		return d, false
	}
	d.Base = d.label.target(labelAt)
	d.Entry = isa.Entry{Size: 1 << size, Shift: 2, Signed: !ofClang}
	sum := d.add &^ 0x001f03ff
	switch {
	case !ofClang:
		const addSigned = 0x8b208800 // extended by sxtb, shifted by 2
		return d, (kind == ldrb || kind == ldrh || kind == ldrw) && extension == uxtw && sum == addSigned|word(size)<<13
	case extension != lsl || base == d.load.rn() || base == d.load.rm():
		return d, false
	case kind == ldrsw:
		d.Entry.Shift, d.Entry.Signed = 0, true
		return d, sum == opAddX && d.Base == at
	}
	return d, (kind == ldrb || kind == ldrh) && sum == opAddX|2<<10
}

// widened takes the entry from a table of words, and changes no other registers than the original did.
func (d *switchCode) widened() *isa.Snippet {
	const ldrswScaled word = 0xb8a01800
	index, table, entry := d.load.rm(), d.label.rd(), d.load.rd()
	if table == index {
		table, entry = entry, table
	}
	return withAddress(table, isa.ToTable, d.Start,
		ldrswScaled.with(entry, table)|word(index)<<16|d.load&(7<<13), opAddX.with(d.add.rd(), table)|word(entry)<<16)
}

// TraceTable implements isa.PagedAddressing. A switch has one table, so every path that can be taken has the same
// address. If the paths disagree, those are left out that come from a call which may never return.
func (Arch) TraceTable(body isa.Body, found isa.CompactJumpTable) (table addr.In, entries int) {
	d, _ := readCompactJumpTable(body.Bytes(found.Start), found.Start)
	for _, strict := range [...]bool{false, true} {
		t := tracer{body: body, strict: strict, steps: maxSteps}
		if table, known := t.constant(d.Start, inRegister(d.load.rn())); known {
			return table, d.bound(body)
		}
	}
	return 0, 0
}

// bound looks, on the only path to the switch, for a comparison of the index that leads large ones elsewhere.
func (d *switchCode) bound(body isa.Body) int {
	const lookBack = 24
	const lowerOrSame, lower = 9, 3
	at, index, extra := d.Start, d.load.rm(), -1
	for range lookBack {
		before, entry := body.Predecessors(nil, at)
		if entry || len(before) != 1 {
			break
		}
		w := wordAt(body.Bytes(before[0]), 0)
		switch condition := w.bits(0, 4); {
		case w.isBCond() && extra < 0 && w.target(before[0]) != before[0]+instSize:
			if at == before[0]+instSize {
				condition ^= 1
			}
			if condition == lowerOrSame {
				extra = 1
			} else if condition == lower {
				extra = 0
			}
		case extra >= 0 && w&0x7fc0001f == 0x7100001f && w.rn() == index: // cmp
			return int(w.bits(10, 12)) + extra
		case w.isMove() && w.rd() == index:
			index = w.rm()
		case w.writes().has(index), extra >= 0 && w.maySetFlags():
			return 0
		}
		at = before[0]
	}
	return 0
}

// maySetFlags is false for the instructions that compilers commonly put between a comparison and its branch.
func (w word) maySetFlags() bool {
	isStep := w&0x3f000000 == 0x11000000 || w&0x3f000000 == 0x0b000000 // add or sub without flags
	return !(w.isOffsetAccess() || w.isPairAccess() || w.isADRP() || w.isMove() || w&0x1f800000 == 0x12800000 || isStep || w == nop)
}
