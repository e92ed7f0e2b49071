package btf

import "strconv"

// TypeID is a type's position in .BTF, counted from 1. The ID 0 is void.
type TypeID uint32

// Kind says what a type is.
type Kind uint8

// The kinds, numbered as in the file.
const (
	Void Kind = iota
	Int
	Pointer
	Array
	Struct
	Union
	Enum
	Forward
	Typedef
	Volatile
	Const
	Restrict
	Func
	FuncProto
	Var
	DataSec
	Float
	DeclTag
	TypeTag
	Enum64
)

// String is the kernel's name for the kind.
func (k Kind) String() string {
	return nameOf(uint32(k), "VOID", "INT", "PTR", "ARRAY", "STRUCT", "UNION", "ENUM", "FWD", "TYPEDEF", "VOLATILE",
		"CONST", "RESTRICT", "FUNC", "FUNC_PROTO", "VAR", "DATASEC", "FLOAT", "DECL_TAG", "TYPE_TAG", "ENUM64")
}

func (k Kind) isModifier() bool { return k == Const || k == Volatile || k == Restrict || k == TypeTag }

// Linkage is that of a function or a variable.
type Linkage uint32

func (l Linkage) String() string { return nameOf(uint32(l), "static", "global", "extern") }

// Encoding says how the bits of an integer are read.
type Encoding uint8

func (e Encoding) String() string { return nameOf(uint32(e), "(none)", "SIGNED", "CHAR", "3", "BOOL") }

func nameOf(value uint32, names ...string) string {
	if uint64(value) < uint64(len(names)) {
		return names[value]
	}
	return strconv.FormatUint(uint64(value), 10)
}

// Type is one record of .BTF. Fields that its kind lacks are zero.
type Type struct {
	Name    string
	Members []Member
	Kind    Kind
	// Flag marks a signed enum, a forward declaration of a union, or a struct or union whose members state their widths.
	Flag bool
	Size uint32
	// Target is the type that is pointed to, modified, named, declared, tagged or returned, or an array's element.
	Target TypeID

	Encoding        Encoding // of an Int
	BitOffset, Bits uint8    // of an Int
	Index           TypeID   // of an Array
	Length          uint32   // of an Array
	Linkage         Linkage  // of a Func or Var
	Component       int32    // the member or parameter that a DeclTag is on, or -1

	at uint64 // in .BTF
}

// Member is a field, an enumerator, a parameter, or a variable of a DataSec.
type Member struct {
	Name string
	Type TypeID
	// Offset and Size count bits for a field and bytes for a variable. Of fields, only a bit-field has a Size.
	Offset, Size uint32
	// Value is an enumerator's, sign-extended if the enum is signed.
	Value uint64
}

// FormatValue writes the value of one of an enum's members in decimal.
func (t *Type) FormatValue(value uint64) string {
	if t.Flag {
		return strconv.FormatInt(int64(value), 10)
	}
	return strconv.FormatUint(value, 10)
}
