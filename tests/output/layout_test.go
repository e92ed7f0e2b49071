package output

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

func buildPayloadReader(t *testing.T, variant string) harness.Program {
	t.Helper()
	return harness.Native().Build(t, harness.Sample{Path: "testdata/payload.c"}, harness.Variants(t, variant)[0], harness.KeepRelocations)
}

func footer(offset, size int) []byte {
	return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, uint64(offset)), uint64(size))
}

func expectPayload(t *testing.T, program harness.Program, want string, ways ...string) {
	t.Helper()
	for _, way := range ways {
		if got := program.Command(way).Run(t); got.Stdout != want {
			t.Errorf("by %s, the program finds %.40q: %v", way, got.Stdout, got)
		}
	}
}

func TestAppendedPayloadIsStillFound(t *testing.T) {
	t.Parallel()
	payload := strings.Repeat("a payload of some length; ", 4000)
	for _, variant := range []string{"gcc -O2 bfd pie", "gcc -O2 lld static"} {
		program := buildPayloadReader(t, variant)
		bare := harness.ReadFile(t, program.Main())
		harness.WriteFile(t, program.Main(), slices.Concat(bare, []byte(payload), footer(len(bare), len(payload))))
		once := gobolt.Shuffled(t, program, 1)
		for _, p := range []harness.Program{program, once, gobolt.Shuffled(t, once, 2), gobolt.Instrumented(t, program)} {
			expectPayload(t, p, payload, "end", "headers", "offset")
			if copies := bytes.Count(harness.ReadFile(t, p.Main()), []byte(payload)); copies > 2 {
				t.Errorf("%d copies of the payload", copies)
			}
		}

		harness.WriteFile(t, program.Main(), slices.Concat(bare, []byte(payload), footer(0, len(payload))))
		once = gobolt.Shuffled(t, program, 1)
		expectPayload(t, once, payload, "end", "headers")
		output := harness.ReadFile(t, once.Main())
		if copies := bytes.Count(output, []byte(payload)); copies != 1 && variant == "gcc -O2 bfd pie" {
			t.Errorf("%d copies of a payload whose offset is stored nowhere", copies)
		}
		output[len(output)-100]++
		if got := gobolt.Try(t, "verify", program.Main(), harness.FileWith(t, output)); got.Exit != 1 || !strings.Contains(got.Stdout+got.Stderr, "appended") {
			t.Errorf("verify misses a changed payload: %v", got)
		}
	}
}

func TestBytesBetweenSectionsKeepTheirOffset(t *testing.T) {
	t.Parallel()
	const payload = "between the sections and their headers.."
	program := buildPayloadReader(t, "gcc -O2 bfd pie")
	bare := harness.ReadFile(t, program.Main())
	const tableField = 0x28
	table := int(binary.LittleEndian.Uint64(bare[tableField:]))
	binary.LittleEndian.PutUint64(bare[tableField:], uint64(table+len(payload)))
	harness.WriteFile(t, program.Main(), slices.Concat(bare[:table], []byte(payload), bare[table:], footer(table, len(payload))))
	expectPayload(t, gobolt.Shuffled(t, gobolt.Shuffled(t, program, 1), 2), payload, "offset")
}

// notesInFirstPage lists the notes that a core dump would lead to.
func notesInFirstPage(t *testing.T, path string) (names []string) {
	file := harness.ReadELF(t, path)
	for _, s := range file.Sections {
		if s.Type == elf.SHT_NOTE && slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool {
			return p.Type == elf.PT_NOTE && p.Off <= s.Offset && s.Offset+s.Size <= p.Off+p.Filesz && p.Off+p.Filesz <= 4096
		}) {
			names = append(names, s.Name)
		}
	}
	return names
}

func TestNotesStayInTheFirstPageAndEveryStripWorks(t *testing.T) {
	t.Parallel()
	check := func(t *testing.T, program harness.Program) {
		want, notes := program.Output(t), notesInFirstPage(t, program.Main())
		if !slices.Contains(notes, ".note.gnu.build-id") {
			t.Fatalf("the original has %v in its first page", notes)
		}
		once := gobolt.Shuffled(t, program, 1)
		for _, p := range []harness.Program{once, gobolt.Shuffled(t, once, 2)} {
			p.Expect(t, want, "shuffled")
			if got := notesInFirstPage(t, p.Main()); !slices.Equal(got, notes) {
				t.Errorf("the first page has %v, want %v", got, notes)
			}
			for _, strip := range harness.Strippers(program.Toolchain) {
				harness.CheckStripped(t, strip, program, p, want)
			}
		}
	}
	harness.ForVariants(t, "switches.c", "gcc -O2 bfd|gold|lld|mold pie -Wl,--build-id", check)
	harness.ForVariants(t, "switches.c", "gcc -O2 bfd static|shared -Wl,--build-id", check)
	script, err := filepath.Abs("testdata/code_first.ld")
	if err != nil {
		t.Fatal(err)
	}
	t.Run("code first", func(t *testing.T) {
		t.Parallel()
		program := harness.BuildSample(t, "exceptions.cc", "gcc -O2 bfd pie -Wl,--build-id,-z,noseparate-code,-z,norelro,-T,"+script)
		if harness.ReadELF(t, gobolt.Shuffled(t, program, 1).Main()).Section(".gobolt.phdr") == nil {
			t.Error("the program headers did not have to move")
		}
		check(t, program)
	})
}

func TestVerifyAcceptsFewerSymbols(t *testing.T) {
	t.Parallel()
	program := harness.BuildSample(t, "switches.c", "gcc -O2 bfd shared")
	output, stripped := gobolt.Shuffled(t, program, 1).Main(), filepath.Join(t.TempDir(), "stripped")
	for _, flag := range []string{"--strip-unneeded", "--discard-all", "--strip-symbol=frame_dummy"} {
		harness.Must(t, "objcopy", flag, output, stripped)
		gobolt.Must(t, "verify", program.Main(), stripped)
	}
}

func TestRewritingAgainReachesAStableSize(t *testing.T) {
	t.Parallel()
	for _, sample := range []string{"exceptions.cc", "switches.c"} {
		for _, how := range []string{"--shuffle", "--train"} {
			for _, variant := range []string{"gcc -O2 bfd pie -g", "gcc -O2 lld nopie"} {
				for _, linkFlags := range [][]string{{harness.KeepRelocations}, nil} {
					t.Run(fmt.Sprint(sample, how, variant, linkFlags), func(t *testing.T) {
						t.Parallel()
						// Without relocations, a function stays once it has a copy of a jump table.
						movesAgain := linkFlags != nil || sample != "switches.c"
						source := harness.ReadSample(t, harness.SamplePath(sample))
						checkStableSize(t, harness.Native().Build(t, source, harness.Variants(t, variant)[0], linkFlags...), how, movesAgain)
					})
				}
			}
		}
	}
}

func checkStableSize(t *testing.T, program harness.Program, how string, movesAgain bool) {
	const settling, rounds, slack = 4, 12, 3 * 4096
	want := program.Output(t)
	var sizes []int64
	for round := range rounds {
		value := map[string]string{"--shuffle": fmt.Sprint(round), "--train": "{}"}[how]
		if result := gobolt.Optimize(t, program.Main(), program.Main(), how, value); result.Functions.Moved == 0 && (movesAgain || round == 0) {
			t.Errorf("round %d moved nothing", round)
		}
		program.Expect(t, want, fmt.Sprint("round ", round))
		info, err := os.Stat(program.Main())
		if err != nil {
			t.Fatal(err)
		}
		sizes = append(sizes, info.Size())
	}
	if sizes[rounds-1] > slices.Max(sizes[:settling])+slack {
		t.Errorf("the file keeps growing: %v", sizes)
	}
}

func TestTooManySectionsAreRefused(t *testing.T) {
	t.Parallel()
	data := harness.ReadFile(t, harness.BuildSample(t, "switches.c", "gcc -O2 bfd pie").Main())
	const countField, headerSize, count = 0x3c, 64, 65260
	data = append(data, make([]byte, headerSize*(count-int(binary.LittleEndian.Uint16(data[countField:]))))...)
	binary.LittleEndian.PutUint16(data[countField:], count)
	if got := gobolt.OverExisting(t, "many sections", harness.FileWith(t, data), "--shuffle", "1"); !strings.Contains(got.Stderr, "the limit is 65250") {
		t.Errorf("got %v", got)
	}
}
