package harness

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"testing"
)

// ELF is a parsed file.
type ELF struct {
	*elf.File
	// Symtab is the static symbol table, without its null entry.
	Symtab []elf.Symbol
}

// ReadHeaders parses a file that may be stripped.
func ReadHeaders(t testing.TB, path string) *elf.File {
	t.Helper()
	file, err := elf.NewFile(bytes.NewReader(ReadFile(t, path)))
	if err != nil {
		t.Fatalf("%s: %v", path, err)
	}
	return file
}

// ReadELF parses a file that has a symbol table.
func ReadELF(t testing.TB, path string) ELF {
	t.Helper()
	file := ReadHeaders(t, path)
	symbols, err := file.Symbols()
	if err != nil {
		t.Fatalf("%s: %v", path, err)
	}
	return ELF{file, symbols}
}

// Lookup returns the first defined symbol of that name.
func (f ELF) Lookup(name string) (elf.Symbol, bool) {
	for _, symbol := range f.Symtab {
		if symbol.Name == name && symbol.Section != elf.SHN_UNDEF {
			return symbol, true
		}
	}
	return elf.Symbol{}, false
}

// Symbol returns a symbol that has to be defined.
func (f ELF) Symbol(t testing.TB, name string) elf.Symbol {
	t.Helper()
	symbol, found := f.Lookup(name)
	if !found {
		t.Fatalf("no symbol %s", name)
	}
	return symbol
}

// Contents returns the bytes of a section that has to exist.
func (f ELF) Contents(t testing.TB, name string) []byte {
	t.Helper()
	section := f.Section(name)
	if section == nil {
		t.Fatalf("no section %s", name)
	}
	data, err := section.Data()
	if err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	return data
}

// At returns the bytes that are loaded at an address.
func (f ELF) At(t testing.TB, address, size uint64) []byte {
	t.Helper()
	for _, segment := range f.Progs {
		if segment.Type == elf.PT_LOAD && address >= segment.Vaddr && address+size <= segment.Vaddr+segment.Filesz {
			data := make([]byte, size)
			if _, err := segment.ReadAt(data, int64(address-segment.Vaddr)); err != nil {
				t.Fatal(err)
			}
			return data
		}
	}
	t.Fatalf("no segment holds %d bytes at %#x", size, address)
	return nil
}

// Addresses finds the named symbols in whichever of the program's files has them.
func Addresses(t *testing.T, program Program, names []string) map[string]uint64 {
	t.Helper()
	found := map[string]uint64{}
	for _, file := range program.Files {
		parsed := ReadELF(t, program.Path(file))
		for _, name := range names {
			if symbol, defined := parsed.Lookup(name); defined {
				found[name] = symbol.Value
			}
		}
	}
	for _, name := range names {
		if _, defined := found[name]; !defined {
			t.Fatalf("no symbol %s", name)
		}
	}
	return found
}

// Moved reports whether a function has another address in after than in before.
func Moved(t *testing.T, before, after Program, name string) bool {
	t.Helper()
	return Addresses(t, before, []string{name})[name] != Addresses(t, after, []string{name})[name]
}

// ReadRelocations parses a section of relocations with addends.
func ReadRelocations(t *testing.T, section *elf.Section) []elf.Rela64 {
	t.Helper()
	relocations := make([]elf.Rela64, section.Size/uint64(binary.Size(elf.Rela64{})))
	if err := binary.Read(section.Open(), binary.LittleEndian, relocations); err != nil {
		t.Fatalf("%s: %v", section.Name, err)
	}
	return relocations
}

// BuildID returns a file's build-id, or nil.
func BuildID(t testing.TB, path string) []byte {
	t.Helper()
	file := ReadHeaders(t, path)
	const name, noteHeader = ".note.gnu.build-id", 16
	if file.Section(name) == nil {
		return nil
	}
	return ELF{File: file}.Contents(t, name)[noteHeader:]
}
