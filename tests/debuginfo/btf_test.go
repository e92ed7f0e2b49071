package debuginfo

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

var btfKernel = flag.String("btf-kernel", "", "a vmlinux whose types TestBTFTypes also checks against bpftool")

// compileBPF makes an object file with "-c", or assembly with "-S".
func compileBPF(t *testing.T, target, stage string) string {
	t.Helper()
	out := filepath.Join(t.TempDir(), target)
	harness.Must(t, "clang-19", "-target", target, "-g", "-O2", stage, "testdata/core.bpf.c", "-o", out)
	return out
}

func forBPFTargets(t *testing.T, check func(t *testing.T, target, object string)) {
	for _, target := range []string{"bpfel", "bpfeb"} {
		t.Run(target, func(t *testing.T) {
			t.Parallel()
			check(t, target, compileBPF(t, target, "-c"))
		})
	}
}

func bpftoolDump(t *testing.T, path string, flags ...string) string {
	t.Helper()
	tool, err := exec.LookPath("bpftool")
	if err != nil {
		tool = "/usr/sbin/bpftool" // only root has it on the path
	}
	return harness.Must(t, append([]string{tool, "btf", "dump", "file", path}, flags...)...).Stdout
}

func sameBTFLines(t *testing.T, what string, got, want []string) {
	t.Helper()
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			t.Fatalf("%s, line %d:\n got %s\nwant %s", what, i+1, got[i], want[i])
		}
	}
	if len(got) != len(want) || len(want) == 0 {
		t.Fatalf("%s: got %d lines, want %d, and more than none", what, len(got), len(want))
	}
}

type btfObject map[string]json.RawMessage

type btfJSON struct {
	Types    []btfObject
	Sections []struct {
		Name                          string
		Functions, Lines, Relocations []struct {
			Offset, Line, Column                          int
			TypeID                                        int `json:"type_id"`
			Name, File, Source, Kind, Access, Description string
		}
	}
}

func decodeBTF(t *testing.T, text string) (dump btfJSON) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &dump); err != nil {
		t.Fatal(err)
	}
	return dump
}

// flattenBTF gives a line for each type and member, without what bpftool's JSON does differently.
func flattenBTF(t *testing.T, types []btfObject) (lines []string) {
	for _, typ := range types {
		objects := []btfObject{typ}
		for _, list := range []string{"members", "values", "params", "vars"} {
			if typ[list] != nil {
				objects = append(objects, decodeBTF(t, `{"types":`+string(typ[list])+"}").Types...)
				typ[list] = nil
			}
		}
		for i, object := range objects {
			if string(object["name"]) == `"(anon)"` {
				object["name"] = []byte(`""`)
			}
			if i > 0 && string(typ["kind"]) == `"DATASEC"` {
				delete(object, "name")
			}
			// Its JSON sign-extends an unsigned 32-bit value, though its text does not.
			if value, err := strconv.ParseUint(string(object["val"]), 10, 64); err == nil && string(typ["kind"]) == `"ENUM"` {
				object["val"] = fmt.Append(nil, uint32(value))
			}
			lines = append(lines, fmt.Sprintf("%s", object))
		}
	}
	return lines
}

// checkBTFTypes compares text and JSON with bpftool's, and returns the number of types of each kind.
func checkBTFTypes(t *testing.T, path string) map[string]int {
	want := strings.NewReplacer("\n\t", "\n  ", ", linkage", " linkage").Replace(bpftoolDump(t, path))
	want = regexp.MustCompile(`(?m)(val=-?\d+)U?LL$`).ReplaceAllString(want, "$1")
	want = regexp.MustCompile(`(?m)^  (type_id=.*) \(\w+ ('.*')\)$`).ReplaceAllString(want, "  $2 $1")
	got, _, _ := strings.Cut(gobolt.Must(t, "inspect", path, "--btf").Stdout, "\nsection ")
	sameBTFLines(t, "text", strings.Split(strings.TrimSpace(got), "\n"), strings.Split(strings.TrimSpace(want), "\n"))

	types := decodeBTF(t, gobolt.Must(t, "inspect", path, "--btf", "--json").Stdout).Types
	sameBTFLines(t, "JSON", flattenBTF(t, types), flattenBTF(t, decodeBTF(t, bpftoolDump(t, path, "--json")).Types))
	kinds := map[string]int{}
	for _, typ := range types {
		kinds[string(typ["kind"])]++
	}
	t.Logf("%d types agree: %v", len(types), kinds)
	return kinds
}

func TestBTFTypes(t *testing.T) {
	forBPFTargets(t, func(t *testing.T, _, object string) {
		// Like a kernel, the second file has no .BTF.ext.
		harness.Must(t, "llvm-objcopy-19", "-R", ".BTF.ext", "-R", ".rel.BTF.ext", object, object+".bare")
		for _, path := range []string{object, object + ".bare"} {
			if kinds := checkBTFTypes(t, path); len(kinds) != 19 {
				t.Errorf("the sample has %d of the 19 kinds", len(kinds))
			}
		}
	})
	if *btfKernel != "" {
		t.Run("kernel", func(t *testing.T) { checkBTFTypes(t, *btfKernel) })
	}
}

// objdumpBTF gives the functions, lines and relocations that llvm-objdump shows, each after its section and offset.
func objdumpBTF(t *testing.T, object string) (records []string) {
	// Without DWARF, the lines can only come from BTF.
	harness.Must(t, "llvm-objcopy-19", "--strip-debug", object, object+".stripped")
	pattern := regexp.MustCompile(`(?m)^Disassembly of section (.*):$|^0*(\w+) <(\w+)>:$|^; (.*:\d+)\n +(\d+):|^\t\t0*(\w+):  (CO-RE .*)`)
	var section string
	for _, m := range pattern.FindAllStringSubmatch(harness.Must(t, "llvm-objdump-19", "-dlr", object+".stripped").Stdout, -1) {
		switch {
		case m[1] != "":
			section = m[1]
		case m[2] != "":
			records = append(records, fmt.Sprintf("%s 0x%s function %s", section, m[2], m[3]))
		case m[4] != "":
			instruction, _ := strconv.Atoi(m[5])
			records = append(records, fmt.Sprintf("%s %#x line %s", section, 8*instruction, m[4]))
		default:
			records = append(records, fmt.Sprintf("%s 0x%s %s", section, m[6], m[7]))
		}
	}
	return slices.Sorted(slices.Values(records))
}

// checkBTFRecords compares text and JSON with llvm-objdump's listing.
func checkBTFRecords(t *testing.T, object string) btfJSON {
	dump := decodeBTF(t, gobolt.Must(t, "inspect", object, "--btf", "--json").Stdout)
	want := objdumpBTF(t, object)
	var records, text []string
	for _, s := range dump.Sections {
		text = append(text, "section "+s.Name)
		for _, f := range s.Functions {
			records = append(records, fmt.Sprintf("%s %#x function %s", s.Name, f.Offset, f.Name))
			text = append(text, fmt.Sprintf("  %#x function [%d] %s", f.Offset, f.TypeID, f.Name))
		}
		for i, l := range s.Lines {
			// llvm-objdump does not repeat the line of the instruction before, which has at most 16 bytes.
			mayRepeat := i > 0 && s.Lines[i-1].Line == l.Line && l.Offset-s.Lines[i-1].Offset <= 16
			if record := fmt.Sprintf("%s %#x line %s:%d", s.Name, l.Offset, l.File, l.Line); !mayRepeat || slices.Contains(want, record) {
				records = append(records, record)
			}
			text = append(text, fmt.Sprintf("  %#x line %s:%d:%d %s", l.Offset, l.File, l.Line, l.Column, strings.TrimSpace(l.Source)))
		}
		for _, r := range s.Relocations {
			records = append(records, fmt.Sprintf("%s %#x CO-RE %s", s.Name, r.Offset, r.Description))
			text = append(text, fmt.Sprintf("  %#x CO-RE %s", r.Offset, r.Description))
		}
	}
	sameBTFLines(t, "JSON", slices.Sorted(slices.Values(records)), want)
	got := strings.Split(strings.TrimSpace(gobolt.Must(t, "inspect", object, "--btf").Stdout), "\n")
	sameBTFLines(t, "text", got[max(0, slices.Index(got, text[0])):], text)
	return dump
}

func TestBTFRecords(t *testing.T) {
	forBPFTargets(t, func(t *testing.T, target, object string) {
		source := strings.Split(string(harness.ReadFile(t, "testdata/core.bpf.c")), "\n")
		kinds := map[string]bool{}
		var positions []string
		for _, s := range checkBTFRecords(t, object).Sections {
			for _, r := range s.Relocations {
				kinds[r.Kind] = true
			}
			for _, l := range s.Lines {
				positions = append(positions, fmt.Sprintf("Line %d Col %d", l.Line, l.Column))
				if l.Source != source[l.Line-1] {
					t.Errorf("line %d is given as %q", l.Line, l.Source)
				}
			}
		}
		if len(kinds) != 13 {
			t.Errorf("the sample has only these of the 13 kinds: %v", slices.Sorted(maps.Keys(kinds)))
		}
		// llvm-objdump shows no columns, but clang's assembly does.
		assembly := string(harness.ReadFile(t, compileBPF(t, target, "-S")))
		sameBTFLines(t, "columns", positions, regexp.MustCompile(`Line \d+ Col \d+`).FindAllString(assembly, -1))
	})
}

// btfImage is an object file to be changed in place. Its other slices are parts of file, and each runs to the end of its section.
type btfImage struct {
	binary.ByteOrder
	file, btf, types, strings, ext, functions, lines, relocations []byte
}

func readBTFImage(t *testing.T, path string) btfImage {
	data := harness.ReadFile(t, path)
	f, err := elf.NewFile(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	section := func(name string) []byte { return data[f.Section(name).Offset:][:f.Section(name).Size] }
	part := func(s []byte, n int) []byte { return s[f.ByteOrder.Uint32(s[4:])+f.ByteOrder.Uint32(s[8+8*n:]):] }
	btf, ext := section(".BTF"), section(".BTF.ext")
	return btfImage{f.ByteOrder, data, btf, part(btf, 0), part(btf, 1), ext, part(ext, 0), part(ext, 1), part(ext, 2)}
}

// stringAt is the offset of a string, or of the tail of one.
func (b btfImage) stringAt(text string) uint32 {
	return uint32(bytes.Index(b.strings, []byte(text+"\x00")))
}

// setRelocation changes the nth relocation of the first section.
func (b btfImage) setRelocation(n int, typeID uint32, access string, kind uint32) {
	record := b.relocations[12+16*n:]
	b.PutUint32(record[4:], typeID)
	b.PutUint32(record[8:], b.stringAt(access))
	b.PutUint32(record[12:], kind)
}

// clang strips modifiers from a relocation's type, so relocations are pointed at each type in turn.
func TestBTFRelocationOfEveryType(t *testing.T) {
	const typeExists = 8
	forBPFTargets(t, func(t *testing.T, _, object string) {
		count := len(decodeBTF(t, bpftoolDump(t, object, "--json")).Types)
		b := readBTFImage(t, object)
		perFile := int(b.Uint32(b.relocations[8:]))
		for first := 0; first <= count; first += perFile {
			for n := range perFile {
				b.setRelocation(n, uint32(min(first+n, count)), "0", typeExists)
			}
			harness.WriteFile(t, object, b.file)
			checkBTFRecords(t, object)
		}
	})
}

func TestBTFBadInput(t *testing.T) {
	// The sample's first type is a pointer to its second, a struct.
	retag := func(b btfImage, kind, target uint32) {
		b.PutUint32(b.types[4:], kind<<24)
		b.PutUint32(b.types[8:], target)
	}
	cases := map[string]func(b btfImage){
		`.BTF\+0x0: wrong magic 0x1234`:               func(b btfImage) { b.PutUint16(b.btf, 0x1234) },
		`.BTF\+0x0: wrong magic .* byte order`:        func(b btfImage) { slices.Reverse(b.btf[:2]) },
		`.BTF.ext\+0x0: wrong magic`:                  func(b btfImage) { b.ext[0]++ },
		`.BTF\+0x2: unsupported version 2`:            func(b btfImage) { b.btf[2] = 2 },
		`.BTF.ext\+0x2: unsupported version 0`:        func(b btfImage) { b.ext[2] = 0 },
		`.BTF\+0x4: wrong header length 8`:            func(b btfImage) { b.PutUint32(b.btf[4:], 8) },
		`.BTF.ext\+0x4: wrong header length 99999`:    func(b btfImage) { b.PutUint32(b.ext[4:], 99999) },
		`the types end at .* past the section's end`:  func(b btfImage) { b.PutUint32(b.btf[12:], 1<<31) },
		`the line records end at`:                     func(b btfImage) { b.PutUint32(b.ext[16:], 1<<31) },
		`wrong record size 4: function records`:       func(b btfImage) { b.PutUint32(b.functions, 4) },
		`wrong record size 18: line records`:          func(b btfImage) { b.PutUint32(b.lines, 18) },
		`wrong record size 0: CO-RE records`:          func(b btfImage) { b.PutUint32(b.relocations, 0) },
		`4294967295 line records .* do not fit`:       func(b btfImage) { b.PutUint32(b.lines[8:], 1<<32-1) },
		`incomplete type \[1\]: its header`:           func(b btfImage) { b.PutUint32(b.btf[12:], 8) },
		`incomplete type \[2\]: this STRUCT`:          func(b btfImage) { b.PutUint32(b.btf[12:], 28) },
		`type \[1\] has the unknown kind 31`:          func(b btfImage) { retag(b, 31, 0) },
		`type \[1\] refers to type \[999\]`:           func(b btfImage) { retag(b, 2, 999) },
		`loop of modifiers: the CONST \[1\]`:          func(b btfImage) { retag(b, 10, 1) },
		`loop of modifiers: the TYPEDEF \[1\]`:        func(b btfImage) { retag(b, 8, 1) },
		`string offset 0xffffff is outside`:           func(b btfImage) { b.PutUint32(b.types, 0xffffff) },
		`no terminating NUL`:                          func(b btfImage) { b.strings[len(b.strings)-1] = 'x' },
		`split BTF`:                                   func(b btfImage) { b.strings[0] = 'x' },
		`unknown section name "shape"`:                func(b btfImage) { b.PutUint32(b.lines[4:], b.stringAt("shape")) },
		`type \[2\], which is not a FUNC`:             func(b btfImage) { b.PutUint32(b.functions[16:], 2) },
		`unknown CO-RE relocation kind 13`:            func(b btfImage) { b.setRelocation(0, 2, "0", 13) },
		`relocation names type \[999\]`:               func(b btfImage) { b.setRelocation(0, 999, "0", 0) },
		`bad access string "shape" .* decimal`:        func(b btfImage) { b.setRelocation(0, 2, "shape", 0) },
		`bad access string "" .* decimal`:             func(b btfImage) { b.setRelocation(0, 2, "", 0) },
		`bad access string "5:1:5" .* no fields`:      func(b btfImage) { b.setRelocation(0, 2, "5:1:5", 0) },
		`bad access string "0:1" .* takes "0"`:        func(b btfImage) { b.setRelocation(0, 2, "0:1", 8) },
		`bad access string "0" .* has no enumerators`: func(b btfImage) { b.setRelocation(0, 2, "0", 11) },
		`bad access string "0:99" .* no member 99`: func(b btfImage) {
			copy(b.strings[b.stringAt("high"):], "0:99")
			b.setRelocation(0, 2, "0:99", 0)
		},
		`has no .BTF section`: func(b btfImage) { copy(b.file, bytes.ReplaceAll(b.file, []byte(".BTF\x00"), []byte(".FTB\x00"))) },
	}
	forBPFTargets(t, func(t *testing.T, _, object string) {
		bad := object + ".bad"
		for message, damage := range cases {
			b := readBTFImage(t, object)
			damage(b)
			harness.WriteFile(t, bad, b.file)
			got := gobolt.Try(t, "inspect", bad, "--btf")
			oneLine := regexp.MustCompile("^gobolt: " + regexp.QuoteMeta(bad) + ": .*" + message + ".*\n$")
			if got.Exit != 1 || got.Stdout != "" || !oneLine.MatchString(got.Stderr) {
				t.Errorf("want one line with %q and no output, got %s", message, got)
			}
		}
	})
}
