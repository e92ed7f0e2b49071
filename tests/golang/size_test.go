package golang

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

// reordered moves all of Go's code without a profile. Unlike a shuffle, that keeps no traps.
func reordered(t *testing.T, p harness.Program, flags ...string) harness.Program {
	t.Helper()
	order := harness.FileWith(t, []byte("main.main\n"))
	return p.Derive(t, func(in, out string) { gobolt.Optimize(t, in, out, append(flags, "--function-order", order)...) })
}

// checkGrowth allows a rewrite that many percent more bytes.
func checkGrowth(t *testing.T, before, after harness.Program, percent int) {
	t.Helper()
	was, now := len(harness.ReadFile(t, before.Main())), len(harness.ReadFile(t, after.Main()))
	if 100*now > (100+percent)*was {
		t.Errorf("%d bytes became %d, which is over %d%% more", was, now, percent)
	}
}

func loadsOf(t *testing.T, p harness.Program) []*elf.Prog {
	return slices.DeleteFunc(harness.ReadELF(t, p.Main()).Progs, func(h *elf.Prog) bool { return h.Type != elf.PT_LOAD })
}

// checkOffsetsForPerf wants no code at the offsets that .bss would have, as perf would give its samples to variables.
func checkOffsetsForPerf(t *testing.T, p harness.Program) {
	t.Helper()
	f := harness.ReadELF(t, p.Main())
	text, bss := f.Section(".text"), f.Section(".bss")
	for _, h := range loadsOf(t, p) {
		holdsBSS := h.Vaddr <= bss.Addr && bss.Addr < h.Vaddr+h.Memsz
		if holdsBSS && text.Offset < h.Off+h.Memsz && h.Off < text.Offset+text.Size {
			t.Errorf("the text at offset %#x lies in the %#x bytes of data from offset %#x", text.Offset, h.Memsz, h.Off)
		}
	}
}

// checkSymbolsLieInTheirSections looks at those that have a size.
func checkSymbolsLieInTheirSections(t *testing.T, p harness.Program) {
	t.Helper()
	f := harness.ReadELF(t, p.Main())
	for _, s := range f.Symtab {
		kind := elf.ST_TYPE(s.Info)
		if s.Size == 0 || s.Section == elf.SHN_UNDEF || s.Section >= elf.SHN_LORESERVE || kind != elf.STT_FUNC && kind != elf.STT_OBJECT {
			continue
		}
		if home := f.Sections[s.Section]; s.Value < home.Addr || s.Value >= home.Addr+home.Size {
			t.Errorf("%s at %#x is not in %s", s.Name, s.Value, home.Name)
		}
	}
}

func TestOldCodeAndTableAreLeftOut(t *testing.T) {
	// Debian's release has its table in RELRO, where a C linker puts more behind it.
	debianPIE := variant{root: debianRoot, flags: pie.flags}
	check := func(t *testing.T, original harness.Program) {
		want, once := original.Output(t), reordered(t, original)
		once.Expect(t, want, "reordered")
		checkAllMoved(t, original, once)
		checkGrowth(t, original, once, 12)
		checkOffsetsForPerf(t, once)
		checkSymbolsLieInTheirSections(t, once)
		harness.CheckReadelf(t, original, once)
		for _, strip := range harness.Strippers(original.Toolchain) {
			harness.CheckStripped(t, strip, original, once, want)
		}
		harness.Must(t, "go", "version", "-m", once.Main())

		again := reordered(t, reordered(t, once))
		again.Expect(t, want, "reordered three times")
		checkGrowth(t, once, again, 4)
		// A number in the data may equal a new entry by chance.
		if was, now := len(loadsOf(t, once)), len(loadsOf(t, again)); now > was+3 {
			t.Errorf("%d segments became %d", was, now)
		}
	}
	forVariants(t, "assembly", []variant{{}, {arm64: true}}, check)
	forVariants(t, "stress", []variant{debianPIE}, check)
	debianPIE.cgo = true
	forVariants(t, "cgo", []variant{{cgo: true}, debianPIE}, check)
}

func TestFirstExecutableSegmentIsTheText(t *testing.T) {
	t.Parallel()
	original := pie.build(t, "assembly")
	rewritten := reordered(t, original)
	rewritten.Expect(t, original.Output(t), "reordered")
	loads := loadsOf(t, rewritten)
	first := loads[slices.IndexFunc(loads, func(h *elf.Prog) bool { return h.Flags&elf.PF_X != 0 })]
	if text := sectionOf(t, rewritten.Main(), ".text"); first.Vaddr != text.Addr {
		t.Errorf("the first executable segment is at %#x, and the text at %#x", first.Vaddr, text.Addr)
	}
}

func TestHolesAreLimitedByTheProgramHeaders(t *testing.T) {
	t.Parallel()
	const count, page = 200, 4096
	dir := copySample(t, "numbers")
	// Numbers equal entries all over the text, so that a jump stays at each.
	writeNumbers(t, dir, slices.Repeat([]uint64{1 << 22}, count))
	symbols := harness.ReadELF(t, variant{}.make(t, dir, "build", ".").Main()).Symtab
	var entries []uint64
	for _, s := range symbols {
		if elf.ST_TYPE(s.Info) == elf.STT_FUNC && s.Size > 0 {
			entries = append(entries, s.Value)
		}
	}
	slices.Sort(entries)
	spread := entries[:1]
	for _, entry := range entries {
		if entry > spread[len(spread)-1]+page+page/4 {
			spread = append(spread, entry)
		}
	}
	writeNumbers(t, dir, slices.Repeat(spread, count)[:count])
	original := variant{}.make(t, dir, "build", ".")

	rewritten := reordered(t, original)
	rewritten.Expect(t, original.Output(t), "reordered")
	const leastHeaders, mostHeaders = 40, 64
	if n := len(harness.ReadELF(t, rewritten.Main()).Progs); n < leastHeaders || n > mostHeaders {
		t.Errorf("there are %d program headers for %d jumps", n, len(spread))
	}
	counts := filepath.Join(t.TempDir(), "counts")
	harness.Must(t, "env", "GODEBUG=asyncpreemptoff=1", "valgrind", "-q", "--tool=cachegrind", "--cachegrind-out-file="+counts, rewritten.Main())
	if !strings.Contains(string(harness.ReadFile(t, counts)), "fn=main.pick\n") {
		t.Error("Valgrind does not name the functions")
	}
}

func TestPayloadsAreStillFound(t *testing.T) {
	t.Parallel()
	built := variant{}.build(t, "assembly")
	want, offset := built.Output(t), len(harness.ReadFile(t, built.Main()))
	for _, storesOffset := range []bool{false, true} {
		payload := []byte("a payload behind the program")
		if storesOffset {
			payload = binary.LittleEndian.AppendUint64(payload, uint64(offset))
		}
		original := built.Derive(t, func(in, out string) {
			if err := os.WriteFile(out, append(harness.ReadFile(t, in), payload...), 0o755); err != nil {
				t.Fatal(err)
			}
		})
		rewritten := reordered(t, original)
		rewritten.Expect(t, want, "with a payload")
		data := harness.ReadFile(t, rewritten.Main())
		if !bytes.HasSuffix(data, payload) || storesOffset && !bytes.HasPrefix(data[offset:], payload) {
			t.Errorf("the payload %q is lost", payload)
		}
		reordered(t, rewritten).Expect(t, want, "with a payload, twice")
	}
}
