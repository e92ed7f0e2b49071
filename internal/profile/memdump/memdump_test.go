package memdump

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"slices"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/internal/addr"
)

const (
	textStart = 0xffffffff81000000
	counts    = "16 bytes counted"
)

func newLocator(description string) *Locator {
	l := &Locator{Counters: addr.OutRange{Start: textStart + 0x300, End: textStart + 0x310},
		ID: Mark{At: textStart + 0x100}, Witness: Mark{textStart + 0x200, []byte("Linux version")}}
	l.Identify([]byte(description))
	return l
}

func memoryOf(l *Locator) []byte {
	memory := make([]byte, 0x400)
	copy(memory[0x100:], l.ID.Bytes)
	copy(memory[0x200:], l.Witness.Bytes)
	copy(memory[0x300:], counts)
	return memory
}

type segment struct {
	virtual, physical uint64
	data              []byte
}

func core(noteOwner string, segments ...segment) []byte {
	le := binary.LittleEndian
	h := elf.Header64{Type: uint16(elf.ET_CORE), Phoff: 64, Phentsize: 56, Phnum: uint16(len(segments) + 1)}
	copy(h.Ident[:], elf.ELFMAG+"\x02\x01\x01")
	file, _ := binary.Append(nil, le, h)
	start := 64 + 56*uint64(h.Phnum)
	body := []byte("\x05\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00" + noteOwner + "\x00\x00\x00\x00")
	file, _ = binary.Append(file, le, elf.Prog64{Type: uint32(elf.PT_NOTE), Off: start, Filesz: uint64(len(body))})
	for _, s := range segments {
		file, _ = binary.Append(file, le, elf.Prog64{Type: uint32(elf.PT_LOAD), Off: start + uint64(len(body)), Vaddr: s.virtual, Paddr: s.physical, Filesz: uint64(len(s.data))})
		body = append(body, s.data...)
	}
	return append(file, body...)
}

func TestCollect(t *testing.T) {
	l := newLocator("graphs")
	memory, gap := memoryOf(l), make([]byte, shiftUnit-0x400)
	idOnly := slices.Concat(memory[:0x200], make([]byte, 0x200))
	qemu := core("QEMU", segment{0, 5 * shiftUnit, memory})
	for _, c := range []struct {
		name    string
		dump    []byte
		failure string
	}{
		{"raw", slices.Concat(make([]byte, shiftUnit), memory), ""},
		{"raw, with a stray id", slices.Concat(idOnly, gap, memory), ""},
		{"kcore under KASLR", core("CORE", segment{0xffff888000000000, 0, memory}, segment{textStart + 9*shiftUnit, 3 * shiftUnit, memory}), ""},
		{"QEMU", qemu, ""},
		{"QEMU with paging", core("QEMU", segment{textStart, 0, memory[:0x308]}, segment{0xffff888000000200, 0x200, memory[0x200:]}), ""},
		{"cut in the counters", qemu[:len(qemu)-0xf8], "cut short"},
		{"cut before the id", qemu[:len(qemu)-0x380], "cut short"},
		{"cut in the headers", qemu[:100], "cut short"},
		{"raw and cut", memory[:0x308], "take a whole dump"},
		{"empty", nil, "cut short"},
		{"another build", memoryOf(newLocator("others")), "instrumented differently"},
		{"no kernel", gap, "not in it"},
		{"two kernels", slices.Concat(memory, gap, memory), "2 copies"},
		{"not booted", slices.Concat(memory[:0x300], gap), "are 0"},
		{"compressed", slices.Concat([]byte("KDUMP   "), memory), "compressed"},
	} {
		got, err := l.Collect(bytes.NewReader(c.dump), int64(len(c.dump)))
		if c.failure == "" && (err != nil || string(got.Counts) != counts) || c.failure != "" && (err == nil || !strings.Contains(err.Error(), c.failure)) {
			t.Errorf("%s: got %v and %v, want the failure %q", c.name, got, err, c.failure)
		}
	}
}

func TestLocatorBelongsToItsDescription(t *testing.T) {
	l := newLocator("graphs")
	if got, err := ReadLocator(l.Encode(), []byte("graphs")); err != nil || !bytes.Equal(got.Encode(), l.Encode()) {
		t.Errorf("got %v, %v", got, err)
	}
	if _, err := ReadLocator(l.Encode(), []byte("others")); err == nil {
		t.Error("another description was taken")
	}
}

func FuzzCollect(f *testing.F) {
	l := newLocator("graphs")
	f.Add(l.Encode(), core("QEMU", segment{0, 0, memoryOf(l)}))
	f.Add(l.Encode(), core("CORE", segment{textStart, 0, memoryOf(l)}))
	f.Fuzz(func(t *testing.T, stored, dump []byte) {
		if read, err := ReadLocator(stored, []byte("graphs")); err == nil && !bytes.HasPrefix(stored[4:], read.Encode()[4:]) {
			t.Error("the locator changed")
		}
		if got, err := l.Collect(bytes.NewReader(dump), int64(len(dump))); err == nil && len(got.Counts) != len(counts) {
			t.Errorf("got %d bytes", len(got.Counts))
		}
	})
}
