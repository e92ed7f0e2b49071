package runtime

import (
	"encoding/binary"

	"github.com/gobolt/gobolt/internal/format/unwind"
)

// Call frame instructions.
const (
	cfaAdvance2     = 0x03
	cfaUndefined    = 0x07
	cfaRemember     = 0x0a
	cfaRecall       = 0x0b
	cfaDefine       = 0x0c
	cfaDefineOffset = 0x0e
	cfaSavedAt      = 0x80
	cfaRestore      = 0xc0
)

// frameRule is call frame instructions that take effect at a label.
type frameRule struct {
	from    label
	program []byte
}

// frameProgram joins the rules of the routine at start, once it is assembled.
func frameProgram(start label, rules []frameRule) []byte {
	var program []byte
	for _, rule := range rules {
		if distance := rule.from.Pc - start.Pc; distance != 0 {
			program = binary.LittleEndian.AppendUint16(append(program, cfaAdvance2), uint16(distance))
		}
		program = append(program, rule.program...)
		start = rule.from
	}
	return program
}

// newCIE returns a CIE that counts code in bytes and the stack in words.
func newCIE(returnColumn byte, initial ...byte) (*unwind.CIE, error) {
	const version, codeAlign, minusEight, relative32 = 1, 1, 0x78, 0x1b
	body := append([]byte{0, 0, 0, 0, version, 'z', 'R', 0, codeAlign, minusEight, returnColumn, 1, relative32}, initial...)
	record := append(binary.LittleEndian.AppendUint32(nil, uint32(len(body))), body...)
	frames, err := unwind.Parse(unwind.Section{Name: "the runtime's frames", Data: record, Order: binary.LittleEndian, PointerSize: wordSize})
	if err != nil {
		return nil, err
	}
	return frames.CIEs[0], nil
}
