package btf

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

const (
	maxAccessIndexes = 64
	maxAccessLength  = maxAccessIndexes * len("4294967295:")
	maxModifiers     = 32
)

// Relocation is a CO-RE relocation: an instruction that the loader fits to the running kernel's types.
type Relocation struct {
	Offset CodeOffset
	Type   TypeID
	// Access is a path of indexes from Type, such as "0:1:2".
	Access string
	Kind   RelocationKind
}

// RelocationKind is the fact that a relocation asks for.
type RelocationKind uint32

const (
	fieldByteOffset RelocationKind = iota
	fieldByteSize
	fieldExists
	fieldSigned
	fieldLeftShift
	fieldRightShift
	typeIDLocal
	typeIDTarget
	typeExists
	typeSize
	enumeratorExists
	enumeratorValue
	typeMatches
)

func (k RelocationKind) String() string {
	return nameOf(uint32(k), "byte_off", "byte_sz", "field_exists", "signed", "lshift_u64", "rshift_u64", "local_type_id",
		"target_type_id", "type_exists", "type_size", "enumval_exists", "enumval_value", "type_matches")
}

// Describe puts one of info's relocations in llvm-objdump's words: "<byte_off> [2] struct s::a.b (0:1:0)".
func (info *Info) Describe(r Relocation) string {
	words, _ := info.describe(r) // Read has refused those that fail
	return strings.Join(words, "")
}

// describe leaves the pieces apart, so that checking a relocation copies no names.
func (info *Info) describe(r Relocation) ([]string, error) {
	var follow func([]string, Relocation, []uint32) ([]string, error)
	switch r.Kind {
	case fieldByteOffset, fieldByteSize, fieldExists, fieldSigned, fieldLeftShift, fieldRightShift:
		follow = info.appendField
	case enumeratorExists, enumeratorValue:
		follow = info.appendEnumerator
	case typeIDLocal, typeIDTarget, typeExists, typeSize, typeMatches:
		follow = checkWholeType
	default:
		return nil, fmt.Errorf("unknown CO-RE relocation kind %d", uint32(r.Kind))
	}
	if !info.has(r.Type) {
		return nil, fmt.Errorf("a CO-RE relocation names type [%d], but the last is [%d]", r.Type, len(info.Types)-1)
	}
	words, err := info.appendType([]string{fmt.Sprintf("<%s> [%d] ", r.Kind, r.Type)}, r.Type)
	if err != nil {
		return nil, err
	}
	path, err := parseAccess(r.Access)
	if err == nil {
		words, err = follow(words, r, path)
	}
	if err != nil {
		return nil, fmt.Errorf("bad access string %.80q for type [%d]: %w", r.Access, r.Type, err)
	}
	return words, nil
}

func parseAccess(access string) ([]uint32, error) {
	if len(access) > maxAccessLength || strings.Count(access, ":") >= maxAccessIndexes {
		return nil, fmt.Errorf("it is longer than the limit of %d indexes", maxAccessIndexes)
	}
	var path []uint32
	for text := range strings.SplitSeq(access, ":") {
		index, err := strconv.ParseUint(text, 10, 32)
		if err != nil {
			return nil, errors.New("expected 32-bit decimal numbers with colons between them")
		}
		path = append(path, uint32(index))
	}
	return path, nil
}

func (info *Info) appendType(words []string, first TypeID) ([]string, error) {
	id := first
	for range maxModifiers + 1 {
		t := &info.Types[id]
		switch t.Kind {
		case Void:
			return append(words, "void"), nil
		case Const, Volatile, Restrict:
			words = append(words, strings.ToLower(t.Kind.String()), " ")
		case TypeTag:
			words = append(words, `type_tag("`, t.Name, `") `)
		default:
			return append(words, t.keyword(), nameOrNumber(t.Name, uint32(id))), nil
		}
		id = t.Target
	}
	return nil, fmt.Errorf("a CO-RE relocation names type [%d], which has more than the limit of %d modifiers", first, maxModifiers)
}

// keyword is what goes before the type's name.
func (t *Type) keyword() string {
	switch t.Kind {
	case Struct, Union, Typedef:
		return strings.ToLower(t.Kind.String()) + " "
	case Enum, Enum64:
		return "enum "
	case Forward:
		if t.Flag {
			return "fwd union "
		}
		return "fwd struct "
	}
	return ""
}

func nameOrNumber(name string, number uint32) string {
	if name == "" {
		return fmt.Sprintf("<anon %d>", number)
	}
	return name
}

func checkWholeType(words []string, _ Relocation, path []uint32) ([]string, error) {
	if len(path) != 1 || path[0] != 0 {
		return nil, errors.New(`a relocation of a whole type takes "0"`)
	}
	return words, nil
}

func (info *Info) member(of TypeID, index uint32) (Member, error) {
	t := &info.Types[of]
	if uint64(index) >= uint64(len(t.Members)) {
		return Member{}, fmt.Errorf("the %s [%d] has no member %d", t.Kind, of, index)
	}
	return t.Members[index], nil
}

func (info *Info) appendEnumerator(words []string, r Relocation, path []uint32) ([]string, error) {
	id := info.underlying[r.Type]
	t := &info.Types[id]
	if t.Kind != Enum && t.Kind != Enum64 {
		return nil, fmt.Errorf("the %s [%d] has no enumerators", t.Kind, id)
	}
	if len(path) != 1 {
		return nil, errors.New("a relocation of an enumerator takes one index")
	}
	m, err := info.member(id, path[0])
	if err != nil {
		return nil, err
	}
	if t.Kind == Enum {
		// llvm-objdump sign-extends a 32-bit value even if it then prints it as unsigned.
		m.Value = uint64(int32(m.Value))
	}
	return append(words, "::", nameOrNumber(m.Name, path[0]), " = ", t.FormatValue(m.Value)), nil
}

// appendField follows a path whose first index steps over whole objects, as in p[1].a.
func (info *Info) appendField(words []string, r Relocation, path []uint32) ([]string, error) {
	words = append(words, "::")
	dot := ""
	if path[0] != 0 {
		words = append(words, fmt.Sprintf("[%d]", path[0]))
		dot = "."
	}
	id := r.Type
	for _, index := range path[1:] {
		id = info.underlying[id]
		switch t := &info.Types[id]; t.Kind {
		case Array:
			// The index may pass the length: a flexible array has none.
			words = append(words, fmt.Sprintf("[%d]", index))
			id = t.Target
		case Struct, Union:
			m, err := info.member(id, index)
			if err != nil {
				return nil, err
			}
			words = append(words, dot, nameOrNumber(m.Name, index))
			id = m.Type
		default:
			return nil, fmt.Errorf("the %s [%d] has no fields or elements", t.Kind, id)
		}
		dot = "."
	}
	return append(words, " (", r.Access, ")"), nil
}
