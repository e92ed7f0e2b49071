package x86

import "github.com/gobolt/gobolt/internal/isa"

// opcodeTraits are what an opcode implies for the bytes behind it.
type opcodeTraits uint8

const (
	hasModRM     opcodeTraits = 1 << iota
	immRelative               // the immediate is a branch displacement
	immNarrows                // prefix 66 cuts the immediate to 2 bytes, unless REX.W is set
	immWidens                 // REX.W extends the immediate to 8 bytes
	immAddress                // the immediate is the address of a memory operand (moffs)
	memoryOnly                // the ModRM byte must not name a register
	takesAddress              // the memory operand is computed, not accessed
	irregular                 // decoder.refine has to look at more than the opcode
)

// opcodeForm describes an opcode without prefixes. The zero value is invalid.
type opcodeForm struct {
	flow    isa.Flow
	traits  opcodeTraits
	immSize uint8
	cond    uint8
}

// escaped is added to the opcodes that follow the byte 0F.
const escaped = 0x100

// The two opcode maps of the Intel SDM, volume 2, appendix A, a letter for each opcode:
//
//	.  nothing follows     m  ModRM                j  conditional jump, rel8
//	b  imm8                B  ModRM, imm8          J  conditional jump, rel32
//	z  imm16 or imm32      Z  ModRM, imm16/32      l  loop or jrcxz
//	v  imm16, 32 or 64     M  ModRM, memory only   r  return
//	o  moffs               x  invalid, a prefix, an escape, or set by buildOpcodeForms
const opcodeMaps = "" +
	"mmmmbzxxmmmmbzxx" + // 00
	"mmmmbzxxmmmmbzxx" + // 10
	"mmmmbzxxmmmmbzxx" + // 20
	"mmmmbzxxmmmmbzxx" + // 30
	"xxxxxxxxxxxxxxxx" + // 40
	"................" + // 50
	"xxxmxxxxzZbB...." + // 60
	"jjjjjjjjjjjjjjjj" + // 70
	"BZxBmmmmmmmmmxmx" + // 80
	"..........x....." + // 90
	"oooo....bz......" + // A0
	"bbbbbbbbvvvvvvvv" + // B0
	"BBxrxxxxx.xrxbxr" + // C0
	"mmmmxxx.mmmmmmmm" + // D0
	"llllbbbbxxxx...." + // E0
	"x.xxx.mm......xx" + // F0
	"mmmmx..r..xxxm.B" + // 0F 00
	"mmmmmmmmmmmmmmmm" + // 0F 10
	"mmmmxxxxmmmmmmmm" + // 0F 20
	".....rx.xxxxxxxx" + // 0F 30
	"mmmmmmmmmmmmmmmm" + // 0F 40
	"mmmmmmmmmmmmmmmm" + // 0F 50
	"mmmmmmmmmmmmmmmm" + // 0F 60
	"BBBBmmm.mmxxmmmm" + // 0F 70
	"JJJJJJJJJJJJJJJJ" + // 0F 80
	"mmmmmmmmmmmmmmmm" + // 0F 90
	"...mBmmm..rmBmmm" + // 0F A0
	"mmMmMMmmmxBmmmmm" + // 0F B0
	"mmBMBBBm........" + // 0F C0
	"mmmmmmmmmmmmmmmm" + // 0F D0
	"mmmmmmmMmmmmmmmm" + // 0F E0
	"Mmmmmmmmmmmmmmmx" //   0F F0

// opcodeForms is indexed by the opcode and then by bits 3 to 5 of the next
// byte, which for some opcodes choose the operation.
var opcodeForms = buildOpcodeForms()

func plainForm(traits opcodeTraits, immSize uint8) opcodeForm {
	return opcodeForm{flow: isa.Plain, traits: traits, immSize: immSize}
}

func relativeForm(flow isa.Flow, size uint8) opcodeForm {
	form := opcodeForm{flow: flow, traits: immRelative, immSize: size}
	if size == 4 {
		form.traits |= immNarrows
	}
	return form
}

func buildOpcodeForms() (forms [2 * escaped][8]opcodeForm) {
	set := func(op int, form opcodeForm) {
		for reg := range forms[op] {
			forms[op][reg] = form
		}
	}
	byLetter := map[rune]opcodeForm{
		'.': plainForm(0, 0),
		'b': plainForm(0, 1),
		'z': plainForm(immNarrows, 4),
		'v': plainForm(immNarrows|immWidens, 4),
		'o': plainForm(immAddress, 8),
		'm': plainForm(hasModRM, 0),
		'B': plainForm(hasModRM, 1),
		'Z': plainForm(hasModRM|immNarrows, 4),
		'M': plainForm(hasModRM|memoryOnly, 0),
		'j': relativeForm(isa.Branch, 1),
		'J': relativeForm(isa.Branch, 4),
		'l': relativeForm(isa.FixedBranch, 1),
		'r': {flow: isa.Return},
	}
	for op, letter := range opcodeMaps {
		form := byLetter[letter]
		if form.flow == isa.Branch {
			form.cond = uint8(op & 0xf)
		}
		set(op, form)
	}

	set(0x8d, plainForm(hasModRM|memoryOnly|takesAddress, 0)) // lea
	set(0xc2, opcodeForm{flow: isa.Return, immSize: 2})
	set(0xc8, plainForm(0, 3)) // enter
	set(0xca, opcodeForm{flow: isa.Return, immSize: 2})
	set(0xcc, opcodeForm{flow: isa.Breakpoint})
	set(0xe8, relativeForm(isa.Call, 4))
	set(0xe9, relativeForm(isa.Jump, 4))
	set(0xeb, relativeForm(isa.Jump, 1))
	set(0xf4, opcodeForm{flow: isa.Halt})
	set(escaped|0x0b, opcodeForm{flow: isa.Trap})                   // ud2
	set(escaped|0xb9, opcodeForm{flow: isa.Trap, traits: hasModRM}) // ud1
	set(escaped|0xff, opcodeForm{flow: isa.Trap, traits: hasModRM}) // ud0

	forms[0x8f][0] = byLetter['m']                                                   // pop
	forms[0xc6][0], forms[0xc6][7] = byLetter['B'], byLetter['B']                    // mov, xabort
	forms[0xc7][0], forms[0xc7][7] = byLetter['Z'], relativeForm(isa.FixedBranch, 4) // mov, xbegin
	forms[0xf6][0], forms[0xf6][1] = byLetter['B'], byLetter['B']                    // test
	forms[0xf7][0], forms[0xf7][1] = byLetter['Z'], byLetter['Z']                    // test
	forms[0xfe][0], forms[0xfe][1] = byLetter['m'], byLetter['m']                    // inc, dec
	forms[0xff] = [8]opcodeForm{
		0: byLetter['m'], // inc
		1: byLetter['m'], // dec
		2: {flow: isa.IndirectCall, traits: hasModRM},
		3: {flow: isa.IndirectCall, traits: hasModRM | memoryOnly},
		4: {flow: isa.IndirectJump, traits: hasModRM},
		5: {flow: isa.IndirectJump, traits: hasModRM | memoryOnly},
		6: byLetter['m'], // push
	}

	forms[0xc6][7].traits |= hasModRM | irregular
	forms[0xc7][7].traits |= hasModRM | irregular
	for _, op := range []int{0x90, escaped | 0x01, escaped | 0x1e, escaped | 0x1f,
		escaped | 0x20, escaped | 0x21, escaped | 0x22, escaped | 0x23, escaped | 0x78} {
		form := forms[op][0]
		form.traits |= irregular
		set(op, form)
	}
	return forms
}

// vectorForm describes an opcode under a VEX or EVEX prefix. The map settles
// the length, so opcodes that are unassigned today decode too.
func vectorForm(opcodeMap, op byte) opcodeForm {
	switch {
	case opcodeMap == 1 && op == 0x77: // vzeroupper, vzeroall
		return plainForm(0, 0)
	case opcodeMap == 1 && (op&^3 == 0x70 || op == 0xc2 || 0xc4 <= op && op <= 0xc6), opcodeMap == 3:
		return plainForm(hasModRM, 1)
	}
	return plainForm(hasModRM, 0)
}

// prefixSet has a bit for each kind of legacy prefix.
type prefixSet uint8

const (
	prefixOperandSize prefixSet = 1 << iota
	prefixAddressSize
	prefixLock
	prefixRepne
	prefixRep
	prefixCS
	prefixOtherSegment
)

var legacyPrefixes = [256]prefixSet{
	0x66: prefixOperandSize, 0x67: prefixAddressSize,
	0xf0: prefixLock, 0xf2: prefixRepne, 0xf3: prefixRep,
	0x2e: prefixCS,
	0x26: prefixOtherSegment, 0x36: prefixOtherSegment, 0x3e: prefixOtherSegment,
	0x64: prefixOtherSegment, 0x65: prefixOtherSegment,
}

// modRMForm is the size of a ModRM byte with its SIB byte and displacement.
type modRMForm struct{ size, dispSize uint8 }

// modRMForms is indexed by the ModRM byte and then by the low three bits of
// the next byte, which are the base register if that is a SIB byte.
var modRMForms = buildModRMForms()

func buildModRMForms() (forms [256][8]modRMForm) {
	for modRM := range forms {
		for sibBase := range forms[modRM] {
			mod, base := modRM>>6, modRM&7
			form := modRMForm{size: 1, dispSize: [4]uint8{0, 1, 4, 0}[mod]}
			if mod != 3 && base == 4 {
				form.size, base = 2, sibBase
			}
			if mod == 0 && base == 5 {
				form.dispSize = 4
			}
			form.size += form.dispSize
			forms[modRM][sibBase] = form
		}
	}
	return forms
}

func namesRIP(modRM byte) bool      { return modRM&0xc7 == 0x05 }
func namesRegister(modRM byte) bool { return modRM >= 0xc0 }
