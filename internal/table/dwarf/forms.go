package dwarf

import (
	"encoding/binary"
	"fmt"

	"github.com/gobolt/gobolt/internal/format/cursor"
)

var le = binary.LittleEndian

// encoding is what the sizes of a unit's values depend on.
type encoding struct {
	version    uint16
	offsetSize int
}

const variableSize = -1

// sizeOf returns the size of every value of a form, or variableSize.
func (e encoding) sizeOf(f form) int {
	switch f {
	case formFlagPresent, formImplicitConst:
		return 0
	case formData1, formFlag, formRef1, formStrx1, formAddrx1:
		return 1
	case formData2, formRef2, formStrx2, formAddrx2:
		return 2
	case formStrx3, formAddrx3:
		return 3
	case formData4, formRef4, formRefSup4, formStrx4, formAddrx4:
		return 4
	case formAddr, formData8, formRef8, formRefSig8, formRefSup8:
		return 8
	case formData16:
		return 16
	case formRefAddr:
		if e.version == 2 {
			return addressSize
		}
		return e.offsetSize
	case formStrp, formSecOffset, formStrpSup, formLineStrp, formGNURefAlt, formGNUStrpAlt:
		return e.offsetSize
	}
	return variableSize
}

func (f form) isAddressIndex() bool {
	return f == formAddrx || f == formGNUAddrIndex || formAddrx1 <= f && f <= formAddrx4
}

func (f form) isAddress() bool { return f == formAddr || f.isAddressIndex() }

func (f form) isReference() bool { return formRefAddr <= f && f <= formRefUdata }

func (f form) isBlock() bool {
	return f == formBlock || f == formBlock1 || f == formBlock2 || f == formBlock4
}

// isOffset reports whether the form can hold an offset into another section.
func (e encoding) isOffset(f form) bool {
	return f == formSecOffset || e.version < 4 && (f == formData4 || f == formData8)
}

// field is a value and the bytes that it is stored in. Those of a block lack its length.
type field struct {
	bytes []byte
	value uint64
	form  form // 0 if there is no such field
	isLEB bool
}

func (f field) present() bool { return f.form != 0 }

func (e encoding) readField(c *cursor.Cursor, f form) field {
	if size := e.sizeOf(f); size != variableSize {
		return fixedField(c, f, size)
	}
	switch f {
	case formUdata, formRefUdata, formStrx, formAddrx, formLoclistx, formRnglistx, formGNUAddrIndex, formGNUStrIndex:
		return lebField(c, f)
	case formSdata:
		for c.U8()&0x80 != 0 {
		}
		return field{form: f}
	case formString:
		start := *c
		for c.U8() != 0 {
		}
		return field{bytes: start.Bytes(c.Offset() - start.Offset()), form: f}
	case formBlock1:
		return field{bytes: c.Bytes(uint64(c.U8())), form: f}
	case formBlock2:
		return field{bytes: c.Bytes(uint64(c.U16())), form: f}
	case formBlock4:
		return field{bytes: c.Bytes(uint64(c.U32())), form: f}
	case formBlock, formExprloc:
		return field{bytes: c.Bytes(c.ULEB()), form: f}
	}
	c.Failf("unsupported form %#x", uint16(f))
	return field{}
}

func fixedField(c *cursor.Cursor, f form, size int) field {
	result := field{bytes: c.Bytes(uint64(size)), form: f}
	for i, b := range result.bytes {
		result.value |= uint64(b) << (8 * i)
	}
	return result
}

func lebField(c *cursor.Cursor, f form) field {
	start := *c
	value := c.ULEB()
	return field{start.Bytes(c.Offset() - start.Offset()), value, f, true}
}

func (f field) bits() int {
	if f.isLEB {
		return 7 * len(f.bytes)
	}
	return 8 * len(f.bytes)
}

// set stores another value in the same bytes.
func (f field) set(value uint64) error {
	if value>>f.bits() != 0 {
		return fmt.Errorf("%#x does not fit a field of %d bytes", value, len(f.bytes))
	}
	for i := range f.bytes {
		switch {
		case !f.isLEB:
			f.bytes[i] = byte(value >> (8 * i))
		case i < len(f.bytes)-1:
			f.bytes[i] = byte(value>>(7*i)) | 0x80
		default:
			f.bytes[i] = byte(value >> (7 * i))
		}
	}
	return nil
}

func (e encoding) appendOffset(data []byte, value uint64) []byte {
	if e.offsetSize == 8 {
		return le.AppendUint64(data, value)
	}
	return le.AppendUint32(data, uint32(value))
}

// appendLength appends an initial length.
func (e encoding) appendLength(data []byte, length int) []byte {
	if e.offsetSize == 8 {
		data = le.AppendUint32(data, 0xffffffff)
	}
	return e.appendOffset(data, uint64(length))
}

// readContribution reads an initial length and a version, and returns a cursor on the rest of what the length covers.
func readContribution(c *cursor.Cursor) (cursor.Cursor, encoding) {
	length, is64 := c.Length()
	body := c.Sub(length)
	e := encoding{body.U16(), 4}
	if is64 {
		e.offsetSize = 8
	}
	return body, e
}

// contents are the uncompressed bytes of debug sections, by their .debug_ names.
type contents map[string][]byte

func (s contents) at(name string, offset uint64) cursor.Cursor {
	c := cursor.New(name, s[name], le)
	c.Seek(offset)
	return c
}
