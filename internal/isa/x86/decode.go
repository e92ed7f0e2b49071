package x86

import (
	"encoding/binary"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
)

const (
	maxInstLen = 15
	rexWide    = 0x08 // REX.W
)

// window holds an instruction and enough bytes behind it that the decoder can
// read ahead, and check the length once at the end.
type window [32]byte

// Decode overwrites inst with the instruction at the start of code, which is at
// the given address. Bytes that are no instruction give Flow Invalid and Len 1.
func (Arch) Decode(code []byte, at addr.In, inst *isa.Inst) {
	decode(code, at, inst) // small enough to be inlined, which spares every instruction a call
}

// decodeLast decodes an instruction that has less than a window of code left.
func decodeLast(code []byte, at addr.In, inst *isa.Inst) {
	var padded window
	copy(padded[:], code)
	decode(padded[:], at, inst)
	if int(inst.Len) > len(code) {
		*inst = isa.Inst{Len: 1}
	}
}

// decode handles most instructions itself: an optional REX, an optional
// 0F and a regular opcode. Whether REX, ModRM and the fields are present is too
// erratic for the branch predictor, so they are counted with arithmetic.
func decode(code []byte, at addr.In, inst *isa.Inst) {
	if len(code) < len(window{}) {
		decodeLast(code, at, inst)
		return
	}
	w := (*window)(code)
	pos := oneIf(w[0]&0xf0 == 0x40) + 1
	op := uint(w[pos-1])
	if op == 0x0f {
		op = escaped | uint(w[pos])
		pos++
	}
	modRM := w[pos]
	form := &opcodeForms[op][modRM>>3&7]
	if form.traits&(irregular|immAddress|memoryOnly|immWidens) != 0 || form.flow == isa.Invalid {
		if form.flow == isa.Invalid || form.traits&(irregular|immAddress) != 0 ||
			form.traits&memoryOnly != 0 && namesRegister(modRM) ||
			form.traits&immWidens != 0 && w[0]&0xf8 == 0x40|rexWide {
			decodeGeneral(w, at, inst)
			return
		}
	}
	placeFields(w, at, inst, form, uint8(pos), modRM, &modRMForms[modRM][w[pos+1]&7])
}

func oneIf(b bool) uint {
	if b {
		return 1
	}
	return 0
}

// placeFields fills inst, given the offset pos of the byte behind the opcode.
// It ignores modRM and operand if the form has no ModRM byte.
func placeFields(w *window, at addr.In, inst *isa.Inst, form *opcodeForm, pos uint8, modRM byte, operand *modRMForm) {
	present := -uint8(form.traits & hasModRM)
	immOffset := pos + operand.size&present
	dispSize := operand.dispSize & present
	length := immOffset + form.immSize

	*inst = isa.Inst{}
	inst.Len, inst.Flow, inst.Cond = length, form.flow, isa.Cond(form.cond)
	if form.traits&immRelative != 0 {
		// Shifting the word that starts at the field sign-extends either size.
		unused := (32 - 8*form.immSize) & 31
		distance := w.int32At(immOffset) << unused >> unused
		inst.Target = at + addr.In(length) + addr.In(distance)
		inst.Field, inst.FieldOffset = isa.Rel8+isa.Field(oneIf(form.immSize == 4))*(isa.Rel32-isa.Rel8), immOffset
		return
	}
	inst.ImmOffset, inst.ImmSize = immOffset&-uint8(oneIf(form.immSize != 0)), form.immSize
	if namesRIP(modRM & present) {
		inst.Target = at + addr.In(length) + addr.In(w.int32At(pos+1))
		inst.Field, inst.FieldOffset = isa.Rel32, pos+1
		inst.TakesAddress = form.traits&takesAddress != 0
		return
	}
	inst.DispOffset, inst.DispSize = (immOffset-dispSize)&-uint8(oneIf(dispSize != 0)), dispSize
}

// int32At reads a field that starts within the longest instruction.
func (w *window) int32At(offset uint8) int32 {
	return int32(binary.LittleEndian.Uint32(w[offset&maxInstLen:]))
}

// decoder is a cursor over the prefixes and opcode of any instruction.
type decoder struct {
	w        *window
	pos      uint8
	prefixes prefixSet
	rex      byte
}

func decodeGeneral(w *window, at addr.In, inst *isa.Inst) {
	d := decoder{w: w}
	d.readPrefixes()
	form := d.readOpcode()
	form.immSize = d.immSize(form)
	modRM := w[d.pos]
	placeFields(w, at, inst, &form, d.pos, modRM, &modRMForms[modRM][w[d.pos+1]&7])
	if form.traits&immAddress != 0 {
		inst.DispOffset, inst.DispSize = inst.ImmOffset, inst.ImmSize
		inst.ImmOffset, inst.ImmSize = 0, 0
	}
	// These two wrap around at 4 GiB and 64 KiB, so they cannot be moved.
	eipRelative := form.traits&hasModRM != 0 && namesRIP(modRM) && d.prefixes&prefixAddressSize != 0
	rel16 := form.traits&immRelative != 0 && form.immSize == 2
	if form.flow == isa.Invalid || inst.Len > maxInstLen || eipRelative || rel16 ||
		form.traits&memoryOnly != 0 && namesRegister(modRM) {
		*inst = isa.Inst{Len: 1}
	}
}

func (d *decoder) next() byte {
	d.pos++
	return d.w[d.pos-1]
}

func (d *decoder) readPrefixes() {
	for ; d.pos < maxInstLen; d.pos++ {
		b := d.w[d.pos]
		switch {
		case b&0xf0 == 0x40:
			d.rex = b
		case legacyPrefixes[b] != 0:
			d.prefixes |= legacyPrefixes[b]
			d.rex = 0 // REX counts only directly before the opcode
		default:
			return
		}
	}
}

func (d *decoder) readOpcode() opcodeForm {
	op := int(d.next())
	switch {
	case op == 0x0f:
		op = escaped | int(d.next())
	case op == 0xc4, op == 0xc5, op == 0x62, op == 0x8f && d.w[d.pos]&0x1f >= 8:
		return d.readVectorOpcode(byte(op))
	}
	switch op {
	case escaped | 0x38:
		d.pos++
		return plainForm(hasModRM, 0)
	case escaped | 0x3a:
		d.pos++
		return plainForm(hasModRM, 1)
	}
	form := opcodeForms[op][d.w[d.pos]>>3&7]
	if form.traits&irregular != 0 {
		return d.refine(op, form)
	}
	return form
}

// readVectorOpcode reads the rest of a VEX, EVEX or XOP prefix, and the opcode.
func (d *decoder) readVectorOpcode(lead byte) opcodeForm {
	if d.rex != 0 || d.prefixes&(prefixOperandSize|prefixLock|prefixRep|prefixRepne) != 0 {
		return opcodeForm{}
	}
	first := d.next()
	if lead == 0xc5 {
		return vectorForm(1, d.next())
	}
	second, opcodeMap := d.next(), first&0x1f
	switch lead {
	case 0xc4:
		if 1 <= opcodeMap && opcodeMap <= 3 {
			return vectorForm(opcodeMap, d.next())
		}
	case 0x62:
		d.pos++
		// Map 4, bit 3 of the first byte and a clear bit 2 of the second are APX.
		opcodeMap &= 0xf
		if 1 <= opcodeMap && opcodeMap <= 6 && opcodeMap != 4 && second&4 != 0 {
			return vectorForm(opcodeMap, d.next())
		}
	case 0x8f:
		d.pos++
		if opcodeMap <= 10 {
			return plainForm(hasModRM, [...]uint8{8: 1, 9: 0, 10: 4}[opcodeMap])
		}
	}
	return opcodeForm{}
}

// refine completes the forms that depend on prefixes or on the whole ModRM byte.
func (d *decoder) refine(op int, form opcodeForm) opcodeForm {
	modRM := d.w[d.pos]
	rep, repne := d.prefixes&prefixRep != 0, d.prefixes&prefixRepne != 0
	switch op {
	case 0x90:
		if d.rex == 0 && d.prefixes&^prefixOperandSize == 0 {
			form.flow = isa.Nop
		}
	case 0xc6, 0xc7: // xabort, xbegin
		if modRM != 0xf8 {
			return opcodeForm{}
		}
	case escaped | 0x01:
		if modRM == 0xca && (rep || repne) || modRM == 0xec && rep { // eretu, erets, uiret
			form.flow = isa.Return
		}
	case escaped | 0x1e:
		if modRM == 0xfa && rep {
			form.flow = isa.LandingMark
		}
	case escaped | 0x1f:
		if modRM>>3&7 == 0 && !namesRIP(modRM) && d.rex == 0 && d.prefixes&^(prefixOperandSize|prefixCS) == 0 {
			form.flow = isa.Nop
		}
	case escaped | 0x20, escaped | 0x21, escaped | 0x22, escaped | 0x23:
		// Moves of control and debug registers name a register whatever mod says.
		d.pos++
		form.traits &^= hasModRM
	case escaped | 0x78:
		if repne || d.prefixes&prefixOperandSize != 0 { // insertq, extrq
			form.immSize = 2
		}
	}
	return form
}

func (d *decoder) immSize(form opcodeForm) uint8 {
	wide := d.rex&rexWide != 0
	switch {
	case form.traits&immWidens != 0 && wide:
		return 8
	case form.traits&immNarrows != 0 && !wide && d.prefixes&prefixOperandSize != 0:
		return 2
	case form.traits&immAddress != 0 && d.prefixes&prefixAddressSize != 0:
		return 4
	}
	return form.immSize
}

// PossibleRefs implements isa.Reader. It goes by the byte before the field, so the opcode of an operand need not be known.
func (Arch) PossibleRefs(code []byte, at addr.In, yield func(place, target addr.In, transfers bool)) {
	for i := 1; i+4 <= len(code); i++ {
		place, before := at+addr.In(i), code[i-1]
		transfers := before == 0xe8 || before == 0xe9 || before&0xf0 == 0x80 && i > 1 && code[i-2] == 0x0f
		if transfers || namesRIP(before) {
			yield(place, place+4+addr.In(isa.Rel32.Get(code[i:])), transfers)
		}
	}
}
