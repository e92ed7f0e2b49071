package kernel

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa/machines"
	tables "github.com/gobolt/gobolt/internal/table/kernel"
	"github.com/gobolt/gobolt/tests/internal/harness"
)

func parse(t *testing.T, raw []byte) *input.File {
	t.Helper()
	f, err := input.Parse(raw)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func widen(t *testing.T, f *input.File, textEnd addr.In) *input.File {
	t.Helper()
	arch, err := machines.For(f)
	if err != nil {
		t.Fatal(err)
	}
	wide, err := tables.Widen(f, arch, textEnd)
	if err != nil {
		t.Fatal(err)
	}
	return wide
}

// asWideAs returns the bytes of an input, with as long a text as its output has.
func asWideAs(t *testing.T, in, out string) []byte {
	t.Helper()
	f, end := parse(t, harness.ReadFile(t, in)), parse(t, harness.ReadFile(t, out)).Section(".text").End
	if f.Section(".text").End == end {
		return f.Data
	}
	return widen(t, f, end).Data
}

// forgetDistances leaves a file only the relocations that a KASLR list would give it.
func forgetDistances(f *input.File) {
	for _, s := range f.LoadedSections() {
		if s.Relocs == nil {
			continue
		}
		for r := range slices.Chunk(s.Relocs.Data, input.RelocSize) {
			kind := elf.R_X86_64(binary.LittleEndian.Uint32(r[8:]))
			if s.Type == elf.SHT_NOTE || kind == elf.R_X86_64_PC32 || kind == elf.R_X86_64_PLT32 || kind == elf.R_X86_64_PC64 {
				clear(r[8:])
			}
		}
	}
}

// takeKallsyms reads the arrays and clears them, as aliases may stand in any order.
func takeKallsyms(t *testing.T, f *input.File) map[string]addr.In {
	t.Helper()
	symbols, arrays, err := tables.StoredKallsyms(f)
	if err != nil {
		t.Fatal(err)
	}
	places := map[string]addr.In{}
	for _, s := range symbols {
		places[s.Name] = s.At
	}
	for _, r := range arrays {
		clear(f.BytesAt(r.Start, int(r.Size())))
	}
	return places
}

// TestWideningEqualsRelinking lets the linker judge, by a script that has the padding.
func TestWideningEqualsRelinking(t *testing.T) {
	t.Parallel()
	narrow := harness.ReadFile(t, small{relocated: true, defines: []string{"FULL_LAYOUT"}}.link(t))
	for _, shift := range []int{0, 4 << 20} {
		want := parse(t, harness.ReadFile(t, small{relocated: true, defines: []string{"FULL_LAYOUT", fmt.Sprint("SHIFT=", shift)}}.link(t)))
		wantKallsyms := takeKallsyms(t, want)
		for _, recovered := range []bool{false, true} {
			f := parse(t, slices.Clone(narrow))
			if recovered {
				forgetDistances(f)
			}
			got := widen(t, f, want.Section(".text").End)
			if err := got.CheckLoadable(); err != nil {
				t.Error(err)
			}
			if !maps.Equal(takeKallsyms(t, got), wantKallsyms) {
				t.Errorf("shift %#x: kallsyms differs from the linker's", shift)
			}
			for i, s := range want.Sections {
				if g := got.Sections[i]; s.Loaded() && (g.Range != s.Range || !bytes.Equal(g.Data, s.Data)) {
					t.Errorf("shift %#x, recovered %v: %s at %v differs from the linker's at %v", shift, recovered, s.Name, g.Range, s.Range)
				}
			}
			for i, s := range want.Segments {
				if g := got.Segments[i]; g.Addr != s.Addr || g.Physical != s.Physical || g.MemSize != s.MemSize {
					t.Errorf("shift %#x: segment %d is %v, and the linker's %v", shift, i, g, s)
				}
			}
			if !slices.Equal(got.Symbols.All, want.Symbols.All) {
				t.Errorf("shift %#x: the symbols differ from the linker's", shift)
			}
		}
	}
}

func TestTextGrowsOnlyIfItMust(t *testing.T) {
	t.Parallel()
	for room, grows := range map[int]bool{0: true, ampleRoom: false} {
		in, out := small{true, room, []string{"FULL_LAYOUT"}}.link(t), filepath.Join(t.TempDir(), "out")
		gobolt.Must(t, "instrument", in, "-o", out)
		gobolt.Must(t, "verify", in, out)
		before, after := harness.ReadELF(t, in), harness.ReadELF(t, out)
		if grown := after.Symbol(t, "_etext").Value > before.Symbol(t, "_etext").Value; grown != grows {
			t.Errorf("with %d bytes of padding, the text grew: %v", room, grown)
		}
		if after.Symbol(t, "plain6").Size <= before.Symbol(t, "plain6").Size {
			t.Error("the last function has no probes")
		}
		now, was := after.Symbol(t, "start_kernel").Value, before.Symbol(t, "start_kernel").Value
		if printed := gobolt.Must(t, "address", out, fmt.Sprintf("%#x", now)).Stdout; !strings.Contains(printed, fmt.Sprintf("%x", was)) {
			t.Errorf("init code at %#x is not traced back to %#x: %s", now, was, printed)
		}
	}
}

func TestHotFunctionsGetProbesFirst(t *testing.T) {
	t.Parallel()
	const room = 768
	in := small{true, room, []string{"FIXED_TEXT", "RESERVED_START=0", fmt.Sprint("RESERVED_END=", room)}}.link(t)
	earlier, _ := skippingProfile(t, in, "plain6")
	hasProbes := func(flags ...string) bool {
		out := filepath.Join(t.TempDir(), "out")
		if printed := gobolt.Must(t, append([]string{"instrument", in, "-o", out}, flags...)...).Stderr; !strings.Contains(printed, "text cannot grow") {
			t.Errorf("no warning says why room is short:\n%s", printed)
		}
		return harness.ReadELF(t, out).Symbol(t, "plain6").Size > harness.ReadELF(t, in).Symbol(t, "plain6").Size
	}
	if without, with := hasProbes(), hasProbes("--data", earlier); without || !with {
		t.Errorf("the last function has probes without a profile: %v, and when it is hot: %v", without, with)
	}
}

func TestWideningSurvivesDamage(t *testing.T) {
	t.Parallel()
	whole := harness.ReadFile(t, small{relocated: true, defines: []string{"FULL_LAYOUT"}}.link(t))
	arch, err := machines.For(parse(t, whole))
	if err != nil {
		t.Fatal(err)
	}
	random := rand.New(rand.NewPCG(1, 2))
	refused := 0
	for range 1000 {
		raw := slices.Clone(whole)
		for range 4 {
			raw[random.IntN(len(raw))] ^= 1 << random.IntN(8)
		}
		f, err := input.Parse(raw)
		if err != nil || f.CheckLoadable() != nil || !tables.Is(f) {
			continue
		}
		if _, err := tables.Widen(f, arch, 0xffffffff81001000); err != nil {
			refused++
		}
	}
	if refused == 0 {
		t.Error("no damage was noticed")
	}
}

func TestDWARFFollowsTheLongerText(t *testing.T) {
	t.Parallel()
	in, out := small{relocated: true, defines: []string{"FULL_LAYOUT"}}.link(t, "-g"), filepath.Join(t.TempDir(), "out")
	gobolt.Must(t, "instrument", in, "-o", out)
	lineOf := func(path string) (at uint64, line string) {
		at = harness.ReadELF(t, path).Symbol(t, "start_kernel").Value
		return at, harness.Must(t, "addr2line", "-e", path, fmt.Sprintf("%#x", at)).Stdout
	}
	was, want := lineOf(in)
	if now, got := lineOf(out); now == was || got != want || strings.Contains(got, "?") {
		t.Errorf("init code at %#x had the line %q, and at %#x has %q", was, want, now, got)
	}
}
