package forms

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

// checkStaticRelocs wants each relocation of a section to give the address that its field holds.
func checkStaticRelocs(t *testing.T, path, section string) {
	t.Helper()
	data := harness.ReadELF(t, path).Contents(t, section)
	_, listing, _ := strings.Cut(harness.Must(t, "readelf", "-rW", path).Stdout, "'.rela"+section+"'")
	listing, _, _ = strings.Cut(listing, "\n\n")
	relocs := regexp.MustCompile(`(?m)^(\w+) +\w+ R_X86_64_64 +(\w+) \S+ ([+-]) (\w+)`).FindAllStringSubmatch(listing, -1)
	if len(relocs) == 0 {
		t.Fatalf("%s has no relocations", section)
	}
	for _, r := range relocs {
		var at, symbol, addend int64
		if _, err := fmt.Sscanf(r[1]+" "+r[2]+" "+r[3]+r[4], "%x %x %x", &at, &symbol, &addend); err != nil {
			t.Fatal(err)
		}
		if got := int64(binary.LittleEndian.Uint64(data[at:])); got != symbol+addend {
			t.Errorf("%s+%#x holds %#x, and its relocation gives %#x", section, at, got, symbol+addend)
		}
	}
}

func TestStackSizesFollowTheirFunctions(t *testing.T) {
	t.Parallel()
	harness.ForVariants(t, "broad.c", "clang -O2 lld|bfd pie -fstack-size-section", func(t *testing.T, program harness.Program) {
		sizes := func(path string) string {
			outcome := harness.Must(t, "llvm-readelf-19", "--stack-sizes", path)
			return outcome.Stdout + outcome.Stderr
		}
		path := gobolt.Shuffled(t, program, 1).Main()
		if before, after := sizes(program.Main()), sizes(path); before != after || !strings.Contains(before, " main") {
			t.Errorf("before:\n%s\nafter:\n%s", before, after)
		}
		if harness.ReadELF(t, path).Symbol(t, "main").Value == harness.ReadELF(t, program.Main()).Symbol(t, "main").Value {
			t.Error("main did not move")
		}
		checkStaticRelocs(t, path, ".stack_sizes")
	})
}

func TestFuncMapFollowsItsFunctions(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	source, in, out := filepath.Join(dir, "map.c"), filepath.Join(dir, "in"), filepath.Join(dir, "out")
	harness.WriteFile(t, source, []byte(`int twice(int x) { return 2 * x; }
int main(void) { return twice(0); }
__asm__(".pushsection .llvm_func_map\n .byte 1, 1\n .quad twice\n .uleb128 300\n .byte 1, 0\n .quad main\n .popsection");
`))
	harness.Must(t, "gcc", harness.KeepRelocations, source, "-o", in)
	gobolt.Shuffle(t, in, out, 1)
	before, after := harness.ReadELF(t, in), harness.ReadELF(t, out)
	want := bytes.Clone(before.Contents(t, ".llvm_func_map"))
	for name, at := range map[string]int{"twice": 2, "main": 14} {
		if before.Symbol(t, name).Value == after.Symbol(t, name).Value {
			t.Errorf("%s did not move", name)
		}
		binary.LittleEndian.PutUint64(want[at:], after.Symbol(t, name).Value)
	}
	if got := after.Contents(t, ".llvm_func_map"); !bytes.Equal(got, want) {
		t.Errorf("the map is % x, want % x", got, want)
	}
	checkStaticRelocs(t, out, ".llvm_func_map")
}

// mappedBlocks gives the mnemonics in each block that llvm-readobj lists, without the
// jumps, nops and traps that a layout may change. It also counts the ranges.
func mappedBlocks(t *testing.T, path string) (blocks map[string]string, ranges int) {
	t.Helper()
	var files []struct {
		BBAddrMap []struct {
			Function struct {
				Name   string
				Ranges []struct {
					Base    uint64 `json:"Base Address"`
					Entries []struct {
						ID, Offset, Size uint64
						Hash             uint64
						CallEnds         []uint64 `json:"Callsite End Offsets"`
					} `json:"BB Entries"`
				} `json:"BB Ranges"`
			}
		}
	}
	listing := harness.Must(t, "llvm-readobj-22", "--bb-addr-map", "--elf-output-style=JSON", path)
	if err := json.Unmarshal([]byte(listing.Stdout), &files); err != nil || listing.Stderr != "" {
		t.Fatalf("llvm-readobj: %v %s", err, listing.Stderr)
	}
	mnemonics := map[uint64]string{}
	for line := range strings.Lines(harness.Must(t, "llvm-objdump-19", "-d", "--no-show-raw-insn", path).Stdout) {
		var at uint64
		var mnemonic string
		if n, _ := fmt.Sscanf(line, "%x: %s", &at, &mnemonic); n == 2 && mnemonic[0] != 'j' && mnemonic != "ud2" && mnemonic != "int3" && !strings.HasPrefix(mnemonic, "nop") {
			mnemonics[at] = mnemonic + " "
		}
	}
	blocks = map[string]string{}
	for _, entry := range files[0].BBAddrMap {
		for _, r := range entry.Function.Ranges {
			ranges++
			for _, b := range r.Entries {
				var code string
				for i := range b.Size {
					if mnemonic := mnemonics[r.Base+b.Offset+i]; mnemonic != "" && slices.Contains(b.CallEnds, i) {
						code += "(a call returns here) "
					}
					code += mnemonics[r.Base+b.Offset+i]
				}
				code += fmt.Sprint(len(b.CallEnds), " calls, hash ", b.Hash)
				blocks[fmt.Sprint(entry.Function.Name, " ", b.ID)] = code
			}
		}
	}
	return blocks, ranges
}

func TestBlockMapDescribesTheNewLayout(t *testing.T) {
	t.Parallel()
	harness.ForVariants(t, "broad.c", "clang -O0|-O2 lld pie -fbasic-block-address-map", checkBlockMap)
	t.Run("version 5", func(t *testing.T) {
		newer := harness.Native()
		newer.Drivers["clang.c"] = []string{"clang-22", "-mllvm", "-emit-bb-hash", "-mllvm", "-pgo-analysis-map=all"}
		variant := harness.Variants(t, "clang -O2 lld pie -fbasic-block-address-map")[0]
		program := newer.Build(t, harness.ReadSample(t, harness.SamplePath("broad.c")), variant, harness.KeepRelocations)
		if version := harness.ReadELF(t, program.Main()).Contents(t, ".llvm_bb_addr_map")[0]; version != 5 {
			t.Fatalf("the map has version %d", version)
		}
		checkBlockMap(t, program)
	})
}

func checkBlockMap(t *testing.T, program harness.Program) {
	want, oldRanges := mappedBlocks(t, program.Main())
	once := gobolt.Shuffled(t, program, 1)
	for _, rewritten := range []harness.Program{once, gobolt.Shuffled(t, once, 2)} {
		got, ranges := mappedBlocks(t, rewritten.Main())
		if ranges <= oldRanges {
			t.Errorf("no function was split: %d ranges, and %d before", ranges, oldRanges)
		}
		for block := range want {
			if code, has := got[block]; !has || code != want[block] {
				t.Errorf("block %s holds %q, want %q", block, code, want[block])
			}
		}
		checkStaticRelocs(t, rewritten.Main(), ".llvm_bb_addr_map")
		rewritten.Expect(t, program.Output(t), "after a shuffle")
	}
}

func TestSFrameIsDropped(t *testing.T) {
	t.Parallel()
	harness.ForVariants(t, "broad.c", "gcc -O2 bfd pie -Wa,--gsframe", func(t *testing.T, program harness.Program) {
		harness.ReadELF(t, program.Main()).Contents(t, ".sframe")
		rewritten := gobolt.Shuffled(t, program, 1)
		rewritten.Expect(t, program.Output(t), "after a shuffle")
		if headers := harness.Must(t, "readelf", "-lSW", rewritten.Main()).Stdout; strings.Contains(strings.ToLower(headers), "sframe") {
			t.Errorf("the stale table is still there:\n%s", headers)
		}
		harness.CheckReadelf(t, program, rewritten)
	})
}

func TestPatchableEntriesNameTheirNops(t *testing.T) {
	t.Parallel()
	for _, flags := range []string{"-fpatchable-function-entry=5 -DBEFORE=0", "-fpatchable-function-entry=7,2 -DBEFORE=2"} {
		harness.ForVariants(t, "patchable.c", "gcc|clang -O2 bfd pie|nopie "+flags, func(t *testing.T, program harness.Program) {
			want, once := program.Output(t), gobolt.Shuffled(t, program, 1)
			for _, rewritten := range []harness.Program{once, gobolt.Shuffled(t, once, 2), gobolt.Instrumented(t, program)} {
				rewritten.Expect(t, want, "after a rewrite")
				before, after := harness.ReadELF(t, program.Main()).Symbol(t, "room"), harness.ReadELF(t, rewritten.Main()).Symbol(t, "room")
				if before.Value == after.Value {
					t.Error("room did not move")
				}
			}
		})
	}
}
