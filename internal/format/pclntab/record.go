package pclntab

import "slices"

// Record is what the runtime calls a _func: fixed fields, the offsets of its pcdata, and those of its funcdata.
type Record struct {
	Bytes []byte
	magic Magic
}

const (
	entryField       = 0
	nameField        = 4
	deferReturnField = 12
	firstValuesField = 16
	pcdataCountField = 28
	unitField        = 32
	startLineField   = 36

	// These count back from the end of the fixed fields.
	funcIDField        = 4
	flagsField         = 3
	funcdataCountField = 1

	assemblyFlag = 4
	noFuncdata   = ^uint32(0)
)

func (m Magic) recordSize() int {
	if m == Go118 {
		return 40
	}
	return 44
}

// Slot is one of a record's tables of values.
type Slot int

// The slots. The record's pcdata start at UnsafePoint, and later ones than these need no name.
const (
	FrameSize Slot = iota
	FileNumber
	Line
	UnsafePoint
	StackMap
	InlineIndex
)

// The values of UnsafePoint. Those below Unsafe mark a run that preemption starts again.
const (
	Safe   int32 = -1
	Unsafe int32 = -2
)

// Funcdata is one of the objects that a record may name.
type Funcdata int

// The objects that name code.
const (
	InlineTree  Funcdata = 3
	WrapperInfo Funcdata = 7
)

// NewRecord returns a record that has only a name. The runtime takes its code for another language's.
func (m Magic) NewRecord(name uint32) Record {
	r := Record{make([]byte, m.recordSize()), m}
	order.PutUint32(r.Bytes[nameField:], name)
	return r
}

func (r Record) word(offset int) uint32 { return order.Uint32(r.Bytes[offset:]) }

func (r Record) statedSize() uint64 {
	return uint64(r.magic.recordSize()) + 4*(uint64(r.word(pcdataCountField))+uint64(r.FuncdataCount()))
}

// Entry is the function's address, from the start of the text. All other places count from it.
func (r Record) Entry() uint32 { return r.word(entryField) }

// SetEntry changes Entry.
func (r Record) SetEntry(offset uint32) { order.PutUint32(r.Bytes[entryField:], offset) }

// NameOffset is where the function's name is in Names.
func (r Record) NameOffset() uint32 { return r.word(nameField) }

// DeferReturn is where the function goes on after a panic is recovered, or 0.
func (r Record) DeferReturn() uint32 { return r.word(deferReturnField) }

// SetDeferReturn changes DeferReturn.
func (r Record) SetDeferReturn(offset uint32) { order.PutUint32(r.Bytes[deferReturnField:], offset) }

// StartLine is the line on which the function is declared, or 0 before Go 1.20.
func (r Record) StartLine() int32 {
	if r.magic == Go118 {
		return 0
	}
	return int32(r.word(startLineField))
}

func (r Record) unit() uint32 { return r.word(unitField) }

// FuncID is 0 unless the runtime treats the function specially. The numbers differ by release.
func (r Record) FuncID() uint8 { return r.Bytes[r.magic.recordSize()-funcIDField] }

// IsAssembly reports whether the function was written by hand.
func (r Record) IsAssembly() bool { return r.Bytes[r.magic.recordSize()-flagsField]&assemblyFlag != 0 }

// IsGo tells Go's code and its assembly from that of other languages and from mere marks, which have no frame sizes.
func (r Record) IsGo() bool { return r.ValuesOffset(FrameSize) != 0 }

// Slots is the number of its tables of values.
func (r Record) Slots() Slot { return UnsafePoint + Slot(r.word(pcdataCountField)) }

func (r Record) slotField(slot Slot) int {
	if slot < UnsafePoint {
		return firstValuesField + 4*int(slot)
	}
	return r.magic.recordSize() + 4*int(slot-UnsafePoint)
}

// ValuesOffset is where a table is in Values, or 0 if the record has none in that slot.
func (r Record) ValuesOffset(slot Slot) uint32 {
	if slot >= r.Slots() {
		return 0
	}
	return r.word(r.slotField(slot))
}

// SetValuesOffset changes ValuesOffset for a slot that the record has.
func (r Record) SetValuesOffset(slot Slot, offset uint32) {
	order.PutUint32(r.Bytes[r.slotField(slot):], offset)
}

// WithUnsafePoints returns the record, or a copy of it if that is needed to give it the slot UnsafePoint.
func (r Record) WithUnsafePoints() Record {
	if r.Slots() > UnsafePoint {
		return r
	}
	fixed := r.magic.recordSize()
	r.Bytes = slices.Concat(r.Bytes[:fixed], make([]byte, 4), r.Bytes[fixed:])
	order.PutUint32(r.Bytes[pcdataCountField:], 1)
	return r
}

// FuncdataCount is the number of objects that it has room to name.
func (r Record) FuncdataCount() Funcdata {
	return Funcdata(r.Bytes[r.magic.recordSize()-funcdataCountField])
}

// FuncdataOffset returns where an object is among the program's funcdata.
func (r Record) FuncdataOffset(which Funcdata) (offset uint32, has bool) {
	if which >= r.FuncdataCount() {
		return 0, false
	}
	offset = r.word(r.slotField(r.Slots()) + 4*int(which))
	return offset, offset != noFuncdata
}

// InlinedCall is an entry of an inline tree.
type InlinedCall struct {
	Bytes []byte
	magic Magic
}

func (m Magic) inlinedCallSize() int {
	if m == Go118 {
		return 20
	}
	return 16
}

// InlinedCall returns an entry of the tree at the start of data, if that is long enough.
func (m Magic) InlinedCall(tree []byte, index int32) (call InlinedCall, ok bool) {
	size := m.inlinedCallSize()
	if index < 0 || int(index) >= len(tree)/size {
		return call, false
	}
	return InlinedCall{tree[int(index)*size:][:size], m}, true
}

func (c InlinedCall) parentField() []byte {
	if c.magic == Go118 {
		return c.Bytes[16:]
	}
	return c.Bytes[8:]
}

// NameOffset is where the name of the inlined function is in Names.
func (c InlinedCall) NameOffset() uint32 {
	if c.magic == Go118 {
		return order.Uint32(c.Bytes[12:])
	}
	return order.Uint32(c.Bytes[4:])
}

// FuncID is that of the inlined function.
func (c InlinedCall) FuncID() uint8 {
	if c.magic == Go118 {
		return c.Bytes[2]
	}
	return c.Bytes[0]
}

// StartLine is that of the inlined function.
func (c InlinedCall) StartLine() int32 {
	if c.magic == Go118 {
		return 0
	}
	return int32(order.Uint32(c.Bytes[12:]))
}

// Parent is the place of an instruction that has the line and the inline index of the call.
func (c InlinedCall) Parent() uint32 { return order.Uint32(c.parentField()) }

// SetParent changes Parent.
func (c InlinedCall) SetParent(offset uint32) { order.PutUint32(c.parentField(), offset) }
