package bzimage

import (
	"bytes"
	"encoding/binary"
	"iter"
	"slices"

	"golang.org/x/arch/x86/x86asm"
)

// The decompressor has no relocations, so the fields that reach across its slot are found by decoding it.
// Its head is a few hundred bytes of assembly, in which each number that could be an offset in the tail must be understood.
// Its tail is compiled to be position-independent, so it names the head and the payload only by their distance.

// fields are the offsets of the 32-bit fields in a decompressor that depend on the payload.
type fields struct {
	// forward are the head's fields that name the tail, and backward those of the tail that name the head or the payload.
	forward, backward []int
	// memorySize is the size of the decompressor with its .bss and page tables.
	memorySize int
	// codeEnd is where the tail's data starts, or soon after.
	codeEnd int
	// numbers are the tail's instructions that load, add or compare a large constant, by that constant.
	numbers map[int][]instruction
}

// instruction is one of the decompressor's, with its offset and bytes.
type instruction struct {
	x86asm.Inst
	at    int
	bytes []byte
}

// decode yields the instructions of code[from:to]. A byte that starts none has the Op 0.
func decode(code []byte, from, to, bits int) iter.Seq[instruction] {
	return func(yield func(instruction) bool) {
		for at := from; at < to; {
			inst, err := x86asm.Decode(code[at:to], bits)
			if err != nil {
				inst = x86asm.Inst{Len: 1}
			}
			if !yield(instruction{inst, at, code[at : at+inst.Len]}) {
				return
			}
			at += inst.Len
		}
	}
}

// relative returns the offset of a 32-bit distance in the instruction, and what it names.
func (i *instruction) relative() (field, target int, ok bool) {
	if i.PCRel != 4 {
		return 0, 0, false
	}
	return i.at + i.PCRelOff, i.at + i.Len + int(int32(u32(i.bytes, i.PCRelOff))), true
}

// fieldOf returns the offset of the immediate or displacement that has a value.
func (i *instruction) fieldOf(value int) int {
	return i.at + bytes.LastIndex(i.bytes, binary.LittleEndian.AppendUint32(nil, uint32(value)))
}

func (m *Image) findFields() (*fields, error) {
	f := &fields{numbers: map[int][]instruction{}}
	if err := m.readHead(f); err != nil {
		return nil, err
	}
	return f, m.readTail(f)
}

func (m *Image) readHead(f *fields) error {
	const maxHeadSize = pageSize
	if m.payloadStart > maxHeadSize {
		return unknown("its decompressor has %d bytes before the payload", m.payloadStart)
	}
	code := m.decompressor
	head := slices.Concat(slices.Collect(decode(code, 0, entry64, 32)), slices.Collect(decode(code, entry64, m.payloadStart, 64)))
	// Each entry takes the decompressor's size from init_size, to find the place to which it copies itself.
	for _, i := range head {
		if size, is := i.Args[1].(x86asm.Imm); is && i.Op == x86asm.SUB && i.Args[0] == x86asm.EBX {
			f.memorySize = int(size)
		}
	}
	if f.memorySize < len(code) || f.memorySize > maxSize {
		return unknown("its decompressor does not state its own size")
	}
	inTail := func(offset int) bool { return offset >= m.tailStart && offset <= f.memorySize }
	named := map[int]bool{}
	for _, i := range head {
		if i.Op == 0 && i.bytes[0] != 0 {
			return unknown("its decompressor has no known instruction at %#x", i.at)
		}
		if field, target, is := i.relative(); is {
			if inTail(target) {
				f.forward = append(f.forward, field)
				named[target] = true
			}
			continue
		}
		for _, arg := range i.Args {
			switch arg := arg.(type) {
			case x86asm.Mem:
				if inTail(int(arg.Disp)) {
					f.forward = append(f.forward, i.fieldOf(int(arg.Disp)))
					named[int(arg.Disp)] = true
				}
			case x86asm.Imm:
				value := int(arg)
				isOwnSize := i.Op == x86asm.SUB && value == f.memorySize
				// The copy starts at the last word, which was named just before.
				isCopiedSize := i.Op == x86asm.MOV && i.Args[0] == x86asm.ECX && named[value-8]
				const hugePage = 2 << 20
				switch {
				case isOwnSize || isCopiedSize:
					f.forward = append(f.forward, i.fieldOf(value))
				case inTail(value) && value != hugePage && value != u32(m.setup, loadAddressField):
					return unknown("the number at %#x in its decompressor may or may not be an offset", i.at)
				}
			}
		}
	}
	if !named[m.tailStart] {
		return unknown("its decompressor does not go on right behind the payload")
	}
	return nil
}

func (m *Image) readTail(f *fields) error {
	// A compiler may fold the offset of a field of the format's header into the payload's address.
	const payloadHeaderSize = 64
	namesFront := func(target int) bool { return target >= 0 && target < m.payloadStart+payloadHeaderSize }
	code := m.decompressor
	f.codeEnd = len(code)
	namesPayload := false
	lastCallee := 0
	for i := range decode(code, m.tailStart, len(code), 64) {
		if i.at >= f.codeEnd {
			break
		}
		field, target, isRelative := i.relative()
		_, isBranch := i.Args[0].(x86asm.Rel)
		switch {
		case !isRelative:
			f.noteConstant(i)
		case namesFront(target):
			f.backward = append(f.backward, field)
			namesPayload = namesPayload || target >= m.payloadStart
		case i.Op == x86asm.CALL && isBranch && target < len(code):
			lastCallee = max(lastCallee, target)
		case !isBranch && i.Op != x86asm.LEA && target > i.at:
			// The code ends no later than the first thing that it reads.
			f.codeEnd = min(f.codeEnd, target)
		}
	}
	if !namesPayload || lastCallee >= f.codeEnd {
		return unknown("the code of its decompressor cannot be told from the data")
	}
	// Decoding can lose its way, so search for the usual instruction, a lea, at every byte too.
	for at := m.tailStart; at+7 <= len(code); at++ {
		isLea := code[at]&^4 == 0x48 && code[at+1] == 0x8d && code[at+2]&0xc7 == 5
		if isLea && namesFront(at+7+int(int32(u32(code, at+3)))) && !slices.Contains(f.backward, at+3) {
			return unknown("its decompressor cannot be decoded at %#x", at)
		}
	}
	return nil
}

func (f *fields) noteConstant(i instruction) {
	const large = 1 << 20
	value := 0
	switch arg := i.Args[1].(type) {
	case x86asm.Mem:
		if i.Op == x86asm.LEA {
			value = int(arg.Disp)
		}
	case x86asm.Imm:
		// The entry for 32-bit EFI works out init_size from its distance to the start of the head.
		if to, is := i.Args[0].(x86asm.Mem); is && i.Op == x86asm.SUB && to.Disp == initSizeField {
			f.backward = append(f.backward, i.fieldOf(int(arg)))
		}
		if i.Op == x86asm.MOV || i.Op == x86asm.ADD || i.Op == x86asm.CMP {
			value = int(arg)
		}
	}
	if value >= large {
		f.numbers[value] = append(f.numbers[value], i)
	}
}

// setConstant changes the one instruction of the tail that has the value of a symbol of the kernel.
func (f *fields) setConstant(code []byte, symbol string, old, value int) error {
	if old == value {
		return nil
	}
	// A comparison may have been turned into one with the next number.
	if len(f.numbers[old]) != 1 || len(f.numbers[old-1])+len(f.numbers[old+1]) > 0 {
		return unknown("its decompressor does not have %s in exactly one instruction", symbol)
	}
	put32(code, f.numbers[old][0].fieldOf(old), value)
	return nil
}

// findData returns the offset of the only 64-bit word in the tail's data that has a value. It may be a pair of 32-bit words.
func (f *fields) findData(code []byte, tailStart int, value uint64) (offset int, ok bool) {
	count := 0
	for at := (tailStart + 3) &^ 3; at+8 <= len(code); at += 4 {
		// Constants that the code never reads may lie a little before the first that it does.
		if at >= f.codeEnd-pageSize && binary.LittleEndian.Uint64(code[at:]) == value {
			offset = at
			count++
		}
	}
	return offset, count == 1
}
