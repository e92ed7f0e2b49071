package kernel

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
)

const (
	sampleText  addr.In = 0xffffffff81000000
	sampleTable addr.In = 0xffffffff81800000
	sampleSize          = 256
)

// sampleFile has some code at text, with a function at its start, and one table.
func sampleFile(t testing.TB, text addr.In, section string, content []byte) *input.File {
	names := "\x00.text\x00.symtab\x00.strtab\x00" + section + "\x00"
	symbols, _ := binary.Append(nil, binary.LittleEndian, []elf.Sym64{{}, {Name: 1, Info: byte(elf.STT_FUNC), Shndx: 1, Value: uint64(text), Size: sampleSize}})
	headers := []elf.Section64{
		{},
		{Name: 1, Type: uint32(elf.SHT_PROGBITS), Flags: uint64(elf.SHF_ALLOC | elf.SHF_EXECINSTR), Addr: uint64(text)},
		{Name: 7, Type: uint32(elf.SHT_SYMTAB), Link: 3},
		{Name: 15, Type: uint32(elf.SHT_STRTAB)},
		{Name: 23, Type: uint32(elf.SHT_PROGBITS), Flags: uint64(elf.SHF_ALLOC), Addr: uint64(sampleTable)},
	}
	data := make([]byte, 64)
	for i, body := range [][]byte{bytes.Repeat([]byte{0x90}, sampleSize), symbols, []byte(names), content} {
		headers[i+1].Off = uint64(len(data))
		headers[i+1].Size = uint64(len(body))
		data = append(data, body...)
	}
	header := elf.Header64{Type: uint16(elf.ET_EXEC), Machine: uint16(elf.EM_X86_64), Shoff: uint64(len(data)), Shentsize: 64, Shnum: uint16(len(headers)), Shstrndx: 3}
	copy(header.Ident[:], elf.ELFMAG+"\x02\x01\x01")
	_, _ = binary.Encode(data, binary.LittleEndian, header)
	data, _ = binary.Append(data, binary.LittleEndian, headers)
	f, err := input.Parse(data)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

// sampleEntries makes entries that start with distances to the targets and end with tail.
func sampleEntries(count int, tail string, targets ...addr.In) (data []byte) {
	for range count {
		for _, target := range targets {
			data = binary.LittleEndian.AppendUint32(data, uint32(target-sampleTable-addr.In(len(data))))
		}
		data = append(data, tail...)
	}
	return data
}

func TestLayoutsAreToldFromTheBytes(t *testing.T) {
	const site, other = sampleText + 16, sampleText + 64
	// With these counts, the size of a table is a multiple of that of every layout.
	const alternatives, bugs = 12 * 13 * 14, 24
	for _, c := range []struct {
		name, section string
		content       []byte
		want          string
	}{
		{"exceptions with a type", "__ex_table", sampleEntries(2, "\x03\x00\x00\x00", site, other), "u32 data at 8"},
		{"exceptions with a handler", "__ex_table", sampleEntries(2, "", site, other, sampleText), "rel32 handler at 8"},
		{"a type that resembles a distance to code", "__ex_table", sampleEntries(1, "", site, other, other), "u32 data at 8"},
		{"exceptions of a wrong size", "__ex_table", sampleEntries(2, "", site, other), "exception table size error: 16 bytes"},
		{"a fixup in data", "__ex_table", sampleEntries(1, "\x03\x00\x00\x00", site, sampleTable), "entry 0 has its fixup at 0xffffffff81800000, outside the code"},
		{"alternatives of 12 bytes", ".altinstructions", sampleEntries(alternatives, "\x75\x00\x05\x03", site, other), "12 bytes:"},
		{"alternatives of 13 bytes", ".altinstructions", sampleEntries(alternatives, "\x75\x00\x05\x03\x02", site, other), "13 bytes:"},
		{"alternatives of 14 bytes", ".altinstructions", sampleEntries(alternatives, "\x75\x00\x00\x00\x05\x03", site, other), "14 bytes:"},
		{"alternatives of 16 bytes", ".altinstructions", sampleEntries(alternatives, "\x75\x00\x00\x00\x05\x03\x00\x00", site, other), "alternatives: unknown layout"},
		{"a long replacement", ".altinstructions", sampleEntries(1, "\x75\x00\x03\x05", site, other), "longer than its site"},
		{"packed bugs", "__bug_table", sampleEntries(bugs, "\x01\x00", site), "6 bytes:"},
		{"padded bugs", "__bug_table", sampleEntries(bugs, "\x01\x00\x00\x00", site), "8 bytes:"},
		{"verbose bugs", "__bug_table", sampleEntries(bugs, "\x2a\x00\x01\x00", site, sampleTable), "12 bytes:"},
		{"padded lock prefixes", ".smp_locks", append(sampleEntries(2, "", site), 0, 0, 0, 0), "4 bytes:"},
		{"a return site of zero", ".return_sites", make([]byte, 4), "return sites: unknown layout"},
	} {
		t.Run(c.name, func(t *testing.T) {
			k := &Kernel{file: sampleFile(t, sampleText, c.section, c.content)}
			var got string
			if err := k.openEntryTables(); err != nil {
				got = err.Error()
			} else {
				got = k.entryTables[0].List().Layout
			}
			if !strings.Contains(got, c.want) {
				t.Errorf("got %q, want %q in it", got, c.want)
			}
		})
	}
}

func TestKernelIsToldByContent(t *testing.T) {
	for _, c := range []struct {
		text    addr.In
		section string
		want    bool
	}{{sampleText, "__ex_table", true}, {sampleText, ".rodata", false}, {0x401000, "__ex_table", false}} {
		if got := Is(sampleFile(t, c.text, c.section, make([]byte, 12))); got != c.want {
			t.Errorf("with code at %s and a section %s, Is = %v", c.text, c.section, got)
		}
	}
}

func FuzzEntryTables(f *testing.F) {
	kinds := tableKinds(sampleFile(f, sampleText, ".rodata", nil))
	for i := range kinds {
		f.Add(uint8(i), sampleEntries(4, "\x75\x00\x05\x03", sampleText, sampleText+8))
	}
	f.Fuzz(func(t *testing.T, kind uint8, content []byte) {
		if len(content) == 0 {
			return
		}
		file := sampleFile(t, sampleText, ".rodata", content)
		found, err := openEntries(file, kinds[int(kind)%len(kinds)], file.Section(".rodata").Range)
		if err != nil {
			return
		}
		listing, listed := found.List(), 0
		for range listing.Entries {
			listed++
		}
		if listed != listing.Count || listed*found.layout.size > len(content) {
			t.Errorf("%d bytes gave %d entries, counted as %d", len(content), listed, listing.Count)
		}
	})
}
