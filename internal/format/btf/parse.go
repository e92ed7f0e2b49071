package btf

import (
	"encoding/binary"
	"fmt"

	"github.com/gobolt/gobolt/internal/format/cursor"
)

// typeHeaderSize is the size of what all types start with: a name, a word of kind and count, and a size or type.
const typeHeaderSize = 12

func parseTypes(data []byte, order binary.ByteOrder) (*Info, error) {
	h := readHeader(".BTF", data, order)
	c := h.part("types")
	strings, err := readStrings(h.part("strings"))
	if err != nil {
		return nil, err
	}
	info := &Info{Types: []Type{{Kind: Void}}, strings: strings}
	for c.More() {
		info.Types = append(info.Types, info.readType(&c))
	}
	if c.Err() == nil {
		info.checkReferences(&c)
	}
	if c.Err() == nil {
		info.findUnderlying(&c)
	}
	if c.Err() != nil {
		return nil, c.Err()
	}
	return info, nil
}

// trailer gives the bytes that follow a type's header: once, and for each member.
func (k Kind) trailer() (fixed, perMember uint64) {
	switch k {
	case Int, Var, DeclTag:
		return 4, 0
	case Array:
		return 12, 0
	case Enum, FuncProto:
		return 0, 8
	case Struct, Union, DataSec, Enum64:
		return 0, 12
	}
	return 0, 0
}

func (info *Info) readType(c *cursor.Cursor) Type {
	id, left := len(info.Types), c.Remaining()
	t := Type{at: c.Offset()}
	if left < typeHeaderSize {
		c.Failf("incomplete type [%d]: its header needs %d bytes, and %d are left", id, typeHeaderSize, left)
		return t
	}
	t.Name = info.strings.read(c)
	word, sizeOrType := c.U32(), c.U32()
	t.Kind = Kind(word >> 24 & 0x1f)
	t.Flag = word>>31 != 0
	count := uint64(word & 0xffff)
	fixed, perMember := t.Kind.trailer()
	if need := typeHeaderSize + fixed + count*perMember; need > left {
		failAt(c, t.at, fmt.Errorf("incomplete type [%d]: this %s needs %d bytes, and %d are left", id, t.Kind, need, left))
		return t
	}
	switch t.Kind {
	case Int:
		layout := c.U32()
		t.Size, t.Encoding, t.BitOffset, t.Bits = sizeOrType, Encoding(layout>>24&0xf), uint8(layout>>16), uint8(layout)
	case Array:
		t.Target, t.Index, t.Length = TypeID(c.U32()), TypeID(c.U32()), c.U32()
	case Struct, Union, Enum, Enum64, DataSec, Float:
		t.Size = sizeOrType
	case Pointer, Typedef, Volatile, Const, Restrict, TypeTag, FuncProto:
		t.Target = TypeID(sizeOrType)
	case Func:
		t.Target, t.Linkage = TypeID(sizeOrType), Linkage(count)
	case Var:
		t.Target, t.Linkage = TypeID(sizeOrType), Linkage(c.U32())
	case DeclTag:
		t.Target, t.Component = TypeID(sizeOrType), int32(c.U32())
	case Forward:
	default:
		failAt(c, t.at, fmt.Errorf("type [%d] has the unknown kind %d", id, uint8(t.Kind)))
	}
	if perMember > 0 {
		t.Members = make([]Member, count)
		for i := range t.Members {
			t.Members[i] = info.readMember(c, &t)
		}
	}
	return t
}

func (info *Info) readMember(c *cursor.Cursor, of *Type) Member {
	if of.Kind == DataSec {
		return Member{Type: TypeID(c.U32()), Offset: c.U32(), Size: c.U32()}
	}
	m := Member{Name: info.strings.read(c)}
	switch of.Kind {
	case Struct, Union:
		m.Type, m.Offset = TypeID(c.U32()), c.U32()
		if of.Flag {
			m.Size, m.Offset = m.Offset>>24, m.Offset&0xffffff
		}
	case Enum:
		m.Value = uint64(c.U32())
		if of.Flag {
			m.Value = uint64(int32(m.Value))
		}
	case Enum64:
		low, high := c.U32(), c.U32()
		m.Value = uint64(high)<<32 | uint64(low)
	case FuncProto:
		m.Type = TypeID(c.U32())
	}
	return m
}

func (info *Info) has(id TypeID) bool { return uint64(id) < uint64(len(info.Types)) }

func (info *Info) checkReferences(c *cursor.Cursor) {
	for id, t := range info.Types {
		highest := max(t.Target, t.Index)
		for _, m := range t.Members {
			highest = max(highest, m.Type)
		}
		if !info.has(highest) {
			failAt(c, t.at, fmt.Errorf("type [%d] refers to type [%d], but the last is [%d]", id, highest, len(info.Types)-1))
			return
		}
	}
}

// findUnderlying follows each chain of modifiers and typedefs once, and so finds any that loops.
func (info *Info) findUnderlying(c *cursor.Cursor) {
	const unseen, inChain, known = 0, 1, 2
	state := make([]uint8, len(info.Types))
	info.underlying = make([]TypeID, len(info.Types))
	var chain []TypeID
	for first := range info.Types {
		id := TypeID(first)
		chain = chain[:0]
		for state[id] == unseen {
			if t := &info.Types[id]; t.Kind.isModifier() || t.Kind == Typedef {
				state[id] = inChain
				chain = append(chain, id)
				id = t.Target
			} else {
				state[id], info.underlying[id] = known, id
			}
		}
		if t := &info.Types[id]; state[id] == inChain {
			failAt(c, t.at, fmt.Errorf("loop of modifiers: the %s [%d] leads back to itself", t.Kind, id))
			return
		}
		for _, link := range chain {
			state[link], info.underlying[link] = known, info.underlying[id]
		}
	}
}
