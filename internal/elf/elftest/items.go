package elftest

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
)

// Item is some code or data. Labels are global to the program.
type Item func(*section)

// Seq is one item after another.
func Seq(items ...Item) Item {
	return func(s *section) {
		for _, item := range items {
			if item != nil {
				item(s)
			}
		}
	}
}

// Func is a function as a compiler makes it: aligned to 16 bytes, with a sized symbol.
func Func(name string, body ...Item) Item {
	return Seq(Align(16), define(name, elf.STT_FUNC, true, body))
}

// Asm is a function as written by hand: it has no alignment, no size and no unwind entry.
func Asm(name string, body ...Item) Item {
	return Seq(define(name, elf.STT_FUNC, false, nil), Seq(body...))
}

// Object is data with a symbol.
func Object(name string, body ...Item) Item {
	return Seq(Align(8), define(name, elf.STT_OBJECT, false, body))
}

// Symbol marks a place with a symbol of no type.
func Symbol(name string) Item { return define(name, elf.STT_NOTYPE, false, nil) }

func define(name string, kind elf.SymType, framed bool, body []Item) Item {
	return func(s *section) {
		start := len(s.data)
		s.label(name)
		Seq(body...)(s)
		s.symbols = append(s.symbols, symbol{name, kind, len(s.data) - start, framed})
	}
}

// Label names a place, and leaves no trace in the file.
func Label(name string) Item { return func(s *section) { s.label(name) } }

// Align pads code with int3, and data with zeros.
func Align(n int) Item {
	return func(s *section) {
		var fill byte
		if s.flags&elf.SHF_EXECINSTR != 0 {
			fill = 0xcc
		}
		s.data = append(s.data, bytes.Repeat([]byte{fill}, -len(s.data)&(n-1))...)
	}
}

// Bytes is code or data as it is.
func Bytes(b ...byte) Item { return func(s *section) { s.data = append(s.data, b...) } }

// Word is a number of 64 bits.
func Word(n uint64) Item { return Bytes(binary.LittleEndian.AppendUint64(nil, n)...) }

// Pointer is the address of a label in 64 bits, with its relocations.
func Pointer(label string) Item { return field(8, elf.R_X86_64_64, label, "") }

// Number is the address of a label in 64 bits, with no relocation to say so.
func Number(label string) Item { return field(8, elf.R_X86_64_NONE, label, "") }

// Distance is label minus base in 32 bits, as in the jump table of position-independent code.
func Distance(label, base string) Item { return field(4, elf.R_X86_64_PC32, label, base) }

// field holds target minus base. The base of a PC-relative field is its own end, unless one is given.
func field(size int, reloc elf.R_X86_64, target, base string) Item {
	return func(s *section) {
		s.refs = append(s.refs, ref{len(s.data), size, reloc, target, base})
		s.data = append(s.data, make([]byte, size)...)
	}
}

// Relative is any instruction that ends in the 32-bit distance to a label.
func Relative(label string, opcode ...byte) Item {
	return Seq(Bytes(opcode...), field(4, elf.R_X86_64_PC32, label, ""))
}

func short(label string, opcode byte) Item {
	return Seq(Bytes(opcode), field(1, elf.R_X86_64_PC8, label, ""))
}

func immediate(n int32, opcode ...byte) Item {
	return Bytes(binary.LittleEndian.AppendUint32(opcode, uint32(n))...)
}

// Cond is the condition of a branch.
type Cond byte

// The conditions.
const (
	Equal    Cond = 0x4
	NotEqual Cond = 0x5
	Above    Cond = 0x7
	Less     Cond = 0xc
)

// Jump is a jmp of 5 bytes.
func Jump(label string) Item { return Relative(label, 0xe9) }

// ShortJump is a jmp of 2 bytes.
func ShortJump(label string) Item { return short(label, 0xeb) }

// Branch is a conditional jump of 6 bytes.
func Branch(c Cond, label string) Item { return Relative(label, 0x0f, 0x80|byte(c)) }

// ShortBranch is a conditional jump of 2 bytes.
func ShortBranch(c Cond, label string) Item { return short(label, 0x70|byte(c)) }

// Call is a direct call of 5 bytes.
func Call(label string) Item { return Seq(Bytes(0xe8), field(4, elf.R_X86_64_PLT32, label, "")) }

// CallThrough calls the function whose address is stored at a label, in 6 bytes.
func CallThrough(label string) Item { return Relative(label, 0xff, 0x15) }

// Lea puts a label's address in rax, in 7 bytes.
func Lea(label string) Item { return Relative(label, 0x48, 0x8d, 0x05) }

// Load reads the word at a label into rax, in 7 bytes.
func Load(label string) Item { return Relative(label, 0x48, 0x8b, 0x05) }

// Set is mov $n, %eax, of 5 bytes.
func Set(n int32) Item { return immediate(n, 0xb8) }

// Add is add $n, %eax, of 5 bytes.
func Add(n int32) Item { return immediate(n, 0x05) }

// Compare is cmp $n, %eax, of 5 bytes.
func Compare(n int32) Item { return immediate(n, 0x3d) }

// Work is n instructions of 2 bytes that change only ecx and the flags.
func Work(n int) Item { return Bytes(bytes.Repeat([]byte{0xff, 0xc1}, n)...) }

// Ret returns.
func Ret() Item { return Bytes(0xc3) }

// Trap is ud2.
func Trap() Item { return Bytes(0x0f, 0x0b) }

// Exit ends the process with eax as its status.
func Exit() Item {
	const exitGroup = 231
	return Seq(Bytes(0x89, 0xc7), Set(exitGroup), Bytes(0x0f, 0x05), Trap())
}

// Switch jumps by eax through a table of Distance entries, as position-independent code does.
func Switch(table string) Item {
	return Seq(
		Bytes(0x89, 0xc0),                 // mov %eax, %eax
		Relative(table, 0x48, 0x8d, 0x15), // lea table(%rip), %rdx
		Bytes(0x48, 0x63, 0x04, 0x82),     // movslq (%rdx,%rax,4), %rax
		Bytes(0x48, 0x01, 0xd0),           // add %rdx, %rax
		Bytes(0xff, 0xe0),                 // jmp *%rax
	)
}

// FixedSwitch jumps by eax through a table of Pointer entries, as code at a fixed address does.
func FixedSwitch(table string) Item {
	return Seq(Bytes(0x89, 0xc0, 0xff, 0x24, 0xc5), field(4, elf.R_X86_64_32S, table, ""))
}
