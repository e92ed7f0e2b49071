package module

import (
	"bytes"
	"debug/elf"
	"testing"

	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/elf/input"
)

// smallModule has a call to an import in .text, and a jump back to it from .text.unlikely.
func smallModule(t testing.TB) []byte {
	const code = elf.SHF_ALLOC | elf.SHF_EXECINSTR
	newSection := func(name string, flags elf.SectionFlag, data string) *section {
		return &section{name: name, kind: elf.SHT_PROGBITS, flags: flags, align: 1, size: uint64(len(data)), data: []byte(data)}
	}
	text, cold := newSection(".text", code, "\xe8\x00\x00\x00\x00\xc3"), newSection(".text.unlikely", code, "\xe9\x00\x00\x00\x00")
	imported := &symbol{Symbol: input.Symbol{Info: elf.ST_INFO(elf.STB_GLOBAL, elf.STT_NOTYPE)}, name: "printk"}
	o := &object{header: elf.Header64{Machine: uint16(elf.EM_X86_64), Version: 1}, symbols: []*symbol{imported},
		sections: []*section{text, cold, newSection(".modinfo", elf.SHF_ALLOC, "name=small\x00"), newSection(".debug_info", 0, "old")}}
	copy(o.header.Ident[:], elf.ELFMAG+"\x02\x01\x01")
	text.relocs = []reloc{{1, elf.R_X86_64_PLT32, imported, -4}}
	cold.relocs = []reloc{{1, elf.R_X86_64_PC32, o.symbolOf(text), 1}}
	data, err := o.encode(elf.ET_REL)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestUnlinkUndoesLink(t *testing.T) {
	data, object, err := Unwrap(append(smallModule(t), signatureMark...))
	if err != nil {
		t.Fatal(err)
	}
	if losses := Losses(object); len(losses) != 2 {
		t.Errorf("want the loss of the signature and of the DWARF, got %q", losses)
	}
	linked, err := input.Parse(data)
	if err != nil {
		t.Fatal(err)
	}
	unlinked, err := Unlink(linked, &addrmap.Map{}, 0)
	if err != nil {
		t.Fatal(err)
	}
	f, err := elf.NewFile(bytes.NewReader(unlinked))
	if err != nil {
		t.Fatal(err)
	}
	text, _ := f.Section(".text").Data()
	if want := "\xe8\x00\x00\x00\x00\xc3" + "\xcc\xcc\xcc\xcc\xcc\xcc\xcc\xcc\xcc\xcc" + "\xe9\x00\x00\x00\x00\xcc"; len(text) != 32 || !bytes.HasPrefix(text, []byte(want)) {
		t.Errorf(".text is %x", text)
	}
	symbols, _ := f.Symbols()
	if last := symbols[len(symbols)-1]; last.Name != "printk" || last.Section != elf.SHN_UNDEF || f.Section(".rela.text").Size != 2*input.RelocSize {
		t.Errorf("the import or a relocation is lost: %v", symbols)
	}
}

func FuzzUnwrap(f *testing.F) {
	for _, name := range []string{"m.ko", "m.ko.xz", "m.ko.zst", "m.ko.gz"} {
		data, err := Compress(name, smallModule(f))
		if err != nil {
			f.Fatal(err)
		}
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		data, object, err := Unwrap(data)
		if err != nil || object == nil {
			return
		}
		if linked, err := input.Parse(data); err == nil {
			_, _ = Unlink(linked, &addrmap.Map{}, 0) // it may refuse, but not panic
		}
	})
}
