package x86

import (
	"bytes"
	"debug/elf"
	"encoding/hex"
	"math/rand/v2"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/arch/x86/x86asm"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
)

func hexBytes(t testing.TB, text string) []byte {
	t.Helper()
	code, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	if err != nil {
		t.Fatal(err)
	}
	return code
}

func toolOutput(t testing.TB, name string, args ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.Command(name, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s %q: %v\n%s", name, args, err, &stderr)
	}
	return string(out)
}

func systemLibrary(t testing.TB, name string) string {
	return strings.TrimSpace(toolOutput(t, "gcc", "-print-file-name="+name))
}

func sectionBytes(t testing.TB, file *elf.File, name string) ([]byte, addr.In) {
	t.Helper()
	section := file.Section(name)
	data, err := section.Data()
	if err != nil {
		t.Fatal(err)
	}
	return data, addr.In(section.Addr)
}

func openELF(t testing.TB, path string) *elf.File {
	t.Helper()
	file, err := elf.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { file.Close() })
	return file
}

// objdumpMeaning reads the flow and the PC-relative target out of objdump's
// text. It gives Invalid for bytes that objdump rejects or that cannot be moved.
func objdumpMeaning(text string) (flow isa.Flow, target string) {
	text, comment, _ := strings.Cut(text, "# ")
	words := strings.Fields(text)
	for len(words) > 0 && (strings.HasPrefix(words[0], "rex") ||
		strings.Contains(" cs ds es fs gs ss data16 addr32 lock rep repz repnz bnd notrack ", " "+words[0]+" ")) {
		words = words[1:]
	}
	if len(words) == 0 || words[0] == ".byte" || strings.Contains(text, "bad") || strings.Contains(text, "%eip") {
		return isa.Invalid, ""
	}
	target, _, _ = strings.Cut(comment, " ")
	is := func(prefixes ...string) bool {
		for _, prefix := range prefixes {
			if strings.HasPrefix(words[0], prefix) {
				return true
			}
		}
		return false
	}
	indirect := strings.Contains(text, " *")
	switch {
	case is("call", "lcall") && indirect:
		return isa.IndirectCall, target
	case is("jmp", "ljmp") && indirect:
		return isa.IndirectJump, target
	case is("call"):
		return isa.Call, words[1]
	case is("jmp"):
		return isa.Jump, words[1]
	case is("loop", "jrcxz", "jecxz", "xbegin"):
		return isa.FixedBranch, words[1]
	case is("j"):
		return isa.Branch, words[1]
	case is("ret", "lret", "iret", "sysret", "sysexit", "rsm"):
		return isa.Return, ""
	case is("ud"):
		return isa.Trap, target
	case is("hlt"):
		return isa.Halt, ""
	case is("int3"):
		return isa.Breakpoint, ""
	case is("endbr64"):
		return isa.LandingMark, ""
	case is("nop"), strings.Contains(text, "xchg   %ax,%ax"):
		return isa.Nop, target
	}
	return isa.Plain, target
}

func TestDecodeAgreesWithObjdump(t *testing.T) {
	for _, name := range []string{"libc.so.6", "libm.so.6", "libcrypto.so.3"} {
		t.Run(name, func(t *testing.T) {
			path := systemLibrary(t, name)
			text, start := sectionBytes(t, openELF(t, path), ".text")
			compared := 0
			for line := range strings.Lines(toolOutput(t, "objdump", "-d", "-j.text", "--insn-width=15", path)) {
				columns := strings.Split(line, "\t")
				if len(columns) != 3 {
					continue
				}
				address, err := strconv.ParseUint(strings.Trim(columns[0], " :"), 16, 64)
				if err != nil {
					t.Fatal(err)
				}
				at, code := addr.In(address), hexBytes(t, columns[1])
				flow, target := objdumpMeaning(columns[2])
				var inst isa.Inst
				Arch{}.Decode(text[at-start:], at, &inst)
				if flow == isa.Invalid || objdumpDiffersByDesign(code, &inst) {
					continue
				}
				gotTarget := ""
				if inst.Field != isa.NoField {
					gotTarget = strconv.FormatUint(uint64(inst.Target), 16)
				}
				sameFlow := inst.Flow == flow || flow == isa.Nop && inst.Flow == isa.Plain && !isUsualPadding(code)
				if int(inst.Len) != len(code) || !sameFlow || gotTarget != target {
					t.Errorf("%s: got %+v", strings.Join(strings.Fields(line), " "), inst)
				}
				compared++
			}
			if compared < len(text)/8 {
				t.Errorf("compared only %d instructions in %d bytes", compared, len(text))
			}
		})
	}
}

func isUsualPadding(code []byte) bool {
	return bytes.Equal(code, []byte{0x90}) || bytes.HasPrefix(bytes.TrimLeft(code, "\x66\x2e"), []byte{0x0f, 0x1f, 0x84})
}

// objdumpDiffersByDesign covers fwait, which objdump joins to the next
// instruction, and what it accepts in libcrypto's data tables.
func objdumpDiffersByDesign(code []byte, inst *isa.Inst) bool {
	var w window
	copy(w[:], code)
	d := decoder{w: &w}
	d.readPrefixes()
	op := d.next()
	rel16 := d.prefixes&prefixOperandSize != 0 && (op == 0xe8 || op == 0xe9 || op == 0x0f && d.next()&0xf0 == 0x80)
	prefixedVector := d.pos > 1 && (op == 0xc4 || op == 0xc5 || op == 0x62) && (d.rex != 0 || d.prefixes&^(prefixAddressSize|prefixCS|prefixOtherSegment) != 0)
	return op == 0x9b || inst.Flow == isa.Invalid && (rel16 || prefixedVector)
}

var rareInstructions = map[isa.Flow][]string{
	isa.Plain: {
		"f3 90", "41 90", "0f 1f 05 00000000", "0f 1f 08", "f3 0f 1e fb", "f3 48 0f 1e c8", // not padding
		"c8 1000 01", "48 b8 0102030405060708", "66 b8 0102", "66 48 05 01020304", "48 66 05 0102",
		"a1 0102030405060708", "67 a1 01020304", "f6 c8 01", "66 f7 00 0102", "f7 d0", "c6 f8 01", "8f 00",
		"66 0f 78 c0 01 02", "f2 0f 78 c1 01 02", "66 0f 79 c1", "0f 78 c1", // extrq, insertq, vmread
		"0f 0f c1 9e", "0f 0e", "f3 0f a7 c8", "f3 0f a6 d0", // 3DNow, PadLock
		"0f 20 05", "0f 23 84", "0f 01 ca", "0f 01 cb", "0f 01 f8", "0f 01 c1", "0f 01 10", "0f 00 d8",
		"0f 05", "0f 34", "0f 30", "f3 0f 09", "cd 80", "f1", "66 0f 38 82 08", "48 0f c7 2f", "e6 80",
		"c5 f8 77", "c5 f9 70 c1 01", "c4 e2 78 49 c0", "c4 e3 f9 6b c2 10", "67 c5 f8 10 00",
		"62 f1 7c 48 10 44 24 01", "62 f3 7d 48 03 c1 01", "62 f5 7c 48 58 c1", "62 f6 7d 48 98 c1",
		"8f e8 78 c2 c1 01", "8f e9 78 81 c1", "8f ea 78 10 c0 01020304", // XOP
	},
	isa.Nop:          {"90", "66 66 90", "0f 1f 00", "66 66 66 66 66 66 2e 0f 1f 84 00 00000000"},
	isa.LandingMark:  {"f3 0f 1e fa"},
	isa.Breakpoint:   {"cc"},
	isa.Call:         {"66 66 48 e8 00000000", "67 e8 00000000", "2e e8 00000000"},
	isa.IndirectCall: {"ff 18", "41 ff d3", "66 48 ff 15 00000000"},
	isa.Branch:       {"3e 74 00", "f2 0f 85 00000000"},
	isa.FixedBranch:  {"e2 00", "67 e3 00", "c7 f8 00000000"},
	isa.Jump:         {"eb 00", "f2 e9 00000000"},
	isa.IndirectJump: {"3e ff e0", "48 ff 28", "ff 24 c5 00000000"},
	isa.Return:       {"f3 c3", "c2 0800", "48 cb", "ca 0800", "48 cf", "48 0f 07", "0f 35", "f2 0f 01 ca", "f3 0f 01 ec"},
	isa.Trap:         {"0f 0b", "67 0f b9 40 16", "0f ff c0"},
	isa.Halt:         {"f4"},
	isa.Invalid: {
		"06", "27", "60", "82 c0 00", "9a", "ce", "d4 0a", "d6", "ea", "0f 04", "8d c0", "ff f8", "ff e8", "fe d0", "c7 f9",
		"d5 10 01 c0", "62 f4 7c 18 01 c0", "66 c5 f8 77", "48 c5 f8 77", "c4 e0 78 00 c0",
		"67 8b 05 00000000", "67 c5 f8 10 05 00000000", "66 e8 0000", "66 e9 0000", "66 0f 84 0000", "66 c7 f8 0000",
		"66 66 66 66 66 66 66 2e 0f 1f 84 00 00000000",
	},
}

func TestDecodeRareInstructions(t *testing.T) {
	for flow, list := range rareInstructions {
		for _, text := range list {
			code := hexBytes(t, text)
			length := len(code)
			if flow == isa.Invalid {
				length = 1
			}
			var inst isa.Inst
			Arch{}.Decode(append(code, make([]byte, 40)...), 0, &inst)
			if inst.Flow != flow || int(inst.Len) != length {
				t.Errorf("%s: got %+v, want flow %d and length %d", text, inst, flow, length)
			}
			checkDecodeInvariants(t, code)
		}
	}
}

func TestDecodeFields(t *testing.T) {
	for text, want := range map[string]isa.Inst{
		"7c fe":                         {Len: 2, Flow: isa.Branch, Cond: 0xc, Field: isa.Rel8, FieldOffset: 1, Target: 0x1000},
		"48 8d 05 f0ffffff":             {Len: 7, Flow: isa.Plain, Field: isa.Rel32, FieldOffset: 3, Target: 0xff7, TakesAddress: true},
		"c7 05 10000000 01020304":       {Len: 10, Flow: isa.Plain, Field: isa.Rel32, FieldOffset: 2, Target: 0x101a, ImmOffset: 6, ImmSize: 4},
		"62 f3 7d 48 03 05 10000000 01": {Len: 11, Flow: isa.Plain, Field: isa.Rel32, FieldOffset: 6, Target: 0x101b, ImmOffset: 10, ImmSize: 1},
		"80 3c 25 01020304 05":          {Len: 8, Flow: isa.Plain, DispOffset: 3, DispSize: 4, ImmOffset: 7, ImmSize: 1},
		"48 8d 40 08":                   {Len: 4, Flow: isa.Plain, DispOffset: 3, DispSize: 1},
		"48 a3 0102030405060708":        {Len: 10, Flow: isa.Plain, DispOffset: 2, DispSize: 8},
		"49 bb 0102030405060708":        {Len: 10, Flow: isa.Plain, ImmOffset: 2, ImmSize: 8},
	} {
		var got isa.Inst
		Arch{}.Decode(hexBytes(t, text), 0x1000, &got)
		if got != want {
			t.Errorf("%s: got %+v, want %+v", text, got, want)
		}
	}
}

// checkDecodeInvariants checks that the result depends on the instruction's own
// bytes alone, needs them all, and is the same without the fast path.
func checkDecodeInvariants(t *testing.T, code []byte) isa.Inst {
	const at = 0x1000
	var inst, other isa.Inst
	Arch{}.Decode(code, at, &inst)
	invalid := isa.Inst{Len: 1}
	if inst.Flow == isa.Invalid {
		if inst != invalid {
			t.Fatalf("% x: got %+v", code, inst)
		}
		return inst
	}
	if inst.Len > maxInstLen || inst.DispOffset+inst.DispSize > inst.Len || inst.ImmOffset+inst.ImmSize > inst.Len {
		t.Fatalf("% x: fields out of bounds: %+v", code, inst)
	}
	w := window(bytes.Repeat([]byte{0x05}, len(window{})))
	copy(w[:], code[:inst.Len])
	decodeGeneral(&w, at, &other)
	if other != inst {
		t.Fatalf("% x: got %+v, but %+v by the general path", code, inst, other)
	}
	(Arch{}).Decode(code[:inst.Len-1], at, &other)
	if other != invalid {
		t.Fatalf("% x: got %+v when cut short", code, other)
	}
	return inst
}

func TestDecodeAgreesWithX86asm(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	leads := []string{"", "\x0f", "\x66", "\x66\x0f", "\xf3\x0f", "\x48", "\x66\x48", "\x67", "\x66\x0f\x38", "\x66\x0f\x3a"}
	code := make([]byte, maxInstLen)
	for i := range 200_000 {
		random.Read(code)
		copy(code, leads[i%len(leads)])
		inst := checkDecodeInvariants(t, code)
		if inst.Flow == isa.Invalid {
			continue
		}
		full, err := x86asm.Decode(code, 64)
		if err != nil || full.Op == 0 || strings.HasPrefix(full.Op.String(), "V") || x86asmMeasuresWrongly(full) {
			continue
		}
		if full.Len != int(inst.Len) || full.PCRel != 0 && full.PCRelOff != int(inst.FieldOffset) {
			t.Errorf("% x: got %+v, but x86asm has %v of length %d", code, inst, full, full.Len)
		}
	}
}

// x86asmMeasuresWrongly covers ud0 and the ModRM byte of control and debug register moves.
func x86asmMeasuresWrongly(full x86asm.Inst) bool {
	return full.Op == x86asm.UD0 || full.Opcode>>16&^3 == 0x0f20
}

func FuzzDecode(f *testing.F) {
	for _, list := range rareInstructions {
		f.Add(hexBytes(f, list[0]))
	}
	f.Fuzz(func(t *testing.T, code []byte) {
		checkDecodeInvariants(t, code)
		if text := (Arch{}).Format(code, 0x1000); text == "" && len(code) > 0 {
			t.Errorf("% x has no text", code)
		}
	})
}

// BenchmarkDecode reports the time for one instruction of libc.
func BenchmarkDecode(b *testing.B) {
	text, start := sectionBytes(b, openELF(b, systemLibrary(b, "libc.so.6")), ".text")
	var inst isa.Inst
	pos := 0
	b.ReportAllocs()
	for b.Loop() {
		Arch{}.Decode(text[pos:], start+addr.In(pos), &inst)
		pos += int(inst.Len)
		if pos == len(text) {
			pos = 0
		}
	}
}
