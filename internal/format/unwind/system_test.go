package unwind

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/internal/addr"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func run(t *testing.T, args ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s", args, err, &stderr)
	}
	return string(out)
}

func systemLibrary(t *testing.T, name string) string {
	return strings.TrimSpace(run(t, "g++", "-print-file-name="+name))
}

func section(at addr.In, data []byte) Section {
	return Section{Name: ".test", Addr: at, Data: data, Order: binary.LittleEndian, PointerSize: 8}
}

func loadSection(path, name string) Section {
	file := must(elf.Open(path))
	defer file.Close()
	s := file.Section(name)
	return section(addr.In(s.Addr), must(s.Data()))
}

func reencode(t testing.TB, f *FDE) []byte {
	e := NewEncoder(f.CIE)
	for _, row := range must(f.Rows()) {
		e.Set(uint64(row.Start-f.Start), row.State)
	}
	program := e.Program()
	if e.Err() != nil {
		t.Fatal(e.Err())
	}
	return program
}

func sameRows(a, b []Row) bool {
	return slices.EqualFunc(a, b, func(a, b Row) bool { return a.Start == b.Start && a.State.Equal(b.State) })
}

func stateAt(rows []Row, at addr.In) (s *State) {
	for _, row := range rows {
		if row.Start <= at {
			s = row.State
		}
	}
	return s
}

func outSites(sites []CallSite) (out []OutCallSite) {
	for _, s := range sites {
		out = append(out, OutCallSite{s.Unmoved(), s.Pad.Unmoved(), s.Action})
	}
	return out
}

// joined gives the sites as AppendLSDA writes them.
func joined(sites []CallSite) (out []CallSite) {
	for _, s := range sites {
		if n := len(out) - 1; n >= 0 && out[n].End == s.Start && out[n].Pad == s.Pad && out[n].Action == s.Action {
			out[n].End = s.End
		} else {
			out = append(out, s)
		}
	}
	return out
}

// readelfRow spells a state as readelf does, for the given register columns.
func readelfRow(s *State, columns []string) []string {
	names := strings.Fields("rax rdx rcx rbx rsi rdi rbp rsp r8 r9 r10 r11 r12 r13 r14 r15 ra")
	row := []string{"exp"}
	if reg, offset, ok := s.CFA(); ok {
		row[0] = fmt.Sprintf("%s%+d", names[reg], offset)
	}
	cells := map[string]string{}
	for _, r := range s.rules {
		cells[names[r.reg]] = map[opcode]string{
			opUndefined: "u", opSameValue: "s", opExpression: "exp", opValExpression: "vexp",
			opOffset: fmt.Sprintf("c%+d", r.value), opValOffset: fmt.Sprintf("v%+d", r.value), opRegister: fmt.Sprintf("r%d", r.value),
		}[r.op]
	}
	for _, name := range columns {
		cell, ok := cells[name]
		if !ok {
			cell = "u"
		}
		row = append(row, cell)
	}
	return row
}

func TestRowsMatchReadelf(t *testing.T) {
	registerName := regexp.MustCompile(` \(\w+\)`)
	for _, name := range []string{"libc.so.6", "libstdc++.so.6"} {
		path := systemLibrary(t, name)
		fdes := must(Parse(loadSection(path, ".eh_frame"))).FDEs
		dump := run(t, "readelf", "--debug-dump=frames-interp,no-follow-links", path)
		compared := 0
		for record := range strings.SplitSeq(registerName.ReplaceAllString(dump, ""), "\n\n") {
			lines := strings.Split(strings.TrimSpace(record), "\n")
			if !strings.Contains(lines[0], " FDE ") {
				continue
			}
			f := &fdes[0]
			fdes = fdes[1:]
			if !strings.HasPrefix(lines[0], fmt.Sprintf("%08x", f.Offset)) ||
				!strings.HasSuffix(lines[0], fmt.Sprintf("pc=%016x..%016x", uint64(f.Start), uint64(f.End))) {
				t.Fatalf("%s: got %v at %#x, want %s", name, f.Range, f.Offset, lines[0])
			}
			rows := must(f.Rows())
			want := map[addr.In][]string{} // of several rows at one address, the last counts
			for _, line := range lines[min(2, len(lines)):] {
				cells := strings.Fields(line)
				want[addr.In(must(strconv.ParseUint(cells[0], 16, 64)))] = cells[1:]
			}
			for _, row := range rows[1:] {
				if want[row.Start] == nil {
					t.Fatalf("%s: readelf has no row at %v", name, row.Start)
				}
			}
			for at, cells := range want {
				got := readelfRow(stateAt(rows, at), strings.Fields(lines[1])[2:])
				compared++
				if f.Contains(at) && !slices.Equal(got, cells) {
					t.Fatalf("%s at %v: got %v, want %v", name, at, got, cells)
				}
			}
		}
		if len(fdes) != 0 || compared < 10000 {
			t.Errorf("%s: %d FDEs left over, %d rows compared", name, len(fdes), compared)
		}
	}
}

func TestSystemFramesRoundTrip(t *testing.T) {
	for _, name := range []string{"libc.so.6", "libstdc++.so.6"} {
		before := must(Parse(loadSection(systemLibrary(t, name), ".eh_frame")))
		var out []OutFDE
		var oldSize, newSize int
		for _, f := range before.FDEs {
			// Only the rules of a PLT depend on their address.
			if err := f.Check(); err != nil && !strings.Contains(err.Error(), "depends on a code address") {
				t.Error(err)
			}
			program := reencode(t, &f)
			out = append(out, OutFDE{f.Unmoved(), f.CIE, f.LSDA.Unmoved(), program})
			oldSize, newSize = oldSize+len(f.CIE.trimPadding(f.Program)), newSize+len(program)
		}
		if newSize > oldSize {
			t.Errorf("%s: programs grew from %d to %d bytes", name, oldSize, newSize)
		}
		const at = 0x7654320
		frame, index, err := Encode(at, out)
		if err != nil {
			t.Fatal(err)
		}
		for i, got := range must(Parse(section(at, frame))).FDEs {
			want := before.FDEs[i]
			if got.Range != want.Range || got.LSDA != want.LSDA || !reflect.DeepEqual(got.CIE, want.CIE) ||
				!sameRows(must(got.Rows()), must(want.Rows())) || index[i].FDE != at+addr.Out(got.Offset) {
				t.Fatalf("%s: the FDE for %v changed", name, want.Start)
			}
		}
	}
}

func checkLSDARoundTrip(t *testing.T, fn addr.Range, want *LSDA, buf []byte) {
	got := must(ParseLSDA(section(0x7654321, buf), 0x7654321, fn))
	if !slices.Equal(got.Sites, joined(want.Sites)) || !reflect.DeepEqual(got.Actions, want.Actions) {
		t.Fatalf("the LSDA for %v changed from %+v to %+v", fn.Start, want, got)
	}
}

func TestSystemLSDAsRoundTrip(t *testing.T) {
	path := systemLibrary(t, "libstdc++.so.6")
	table, typed := loadSection(path, ".gcc_except_table"), 0
	for _, f := range must(Parse(loadSection(path, ".eh_frame"))).FDEs {
		if f.LSDA == 0 {
			continue
		}
		lsda := must(ParseLSDA(table, f.LSDA, f.Range))
		checkLSDARoundTrip(t, f.Range, lsda, must(AppendLSDA(nil, 0x7654321, f.Unmoved(), outSites(lsda.Sites), lsda.Actions)))
		if lsda.Actions != nil && len(lsda.Actions.types) > 0 {
			typed++
		}
	}
	if typed < 100 {
		t.Errorf("only %d LSDAs have types", typed)
	}
}

// replaceTables writes all unwinding tables of a program anew into its .spare
// section and wipes the old ones. It cuts each function that has several call
// sites in two, so that some pads lie below their FDE and need an LPStart.
func replaceTables(t *testing.T, path string) {
	image := must(os.ReadFile(path))
	file := must(elf.NewFile(bytes.NewReader(image)))
	spare, table := file.Section(".spare"), loadSection(path, ".gcc_except_table")
	base := addr.Out(spare.Addr)
	var buf []byte
	var out []OutFDE
	for _, f := range must(Parse(loadSection(path, ".eh_frame"))).FDEs {
		if f.LSDA == 0 {
			out = append(out, OutFDE{f.Unmoved(), f.CIE, 0, reencode(t, &f)})
			continue
		}
		lsda, rows := must(ParseLSDA(table, f.LSDA, f.Range)), must(f.Rows())
		add := func(part addr.Range, sites []CallSite) {
			e := NewEncoder(f.CIE)
			for _, row := range rows {
				if row.Start < part.End {
					e.Set(uint64(max(row.Start, part.Start)-part.Start), row.State)
				}
			}
			out = append(out, OutFDE{part.Unmoved(), f.CIE, base + addr.Out(len(buf)), e.Program()})
			buf = must(AppendLSDA(buf, base, part.Unmoved(), outSites(sites), lsda.Actions))
		}
		if half := len(lsda.Sites) / 2; half > 0 {
			add(addr.Range{Start: f.Start, End: lsda.Sites[half].Start}, lsda.Sites[:half])
			add(addr.Range{Start: lsda.Sites[half].Start, End: f.End}, lsda.Sites[half:])
		} else {
			add(f.Range, lsda.Sites)
		}
	}
	frameAt := addr.AlignUp(base+addr.Out(len(buf)), 8)
	frame, index, err := Encode(frameAt, out)
	if err != nil {
		t.Fatal(err)
	}
	headerAt := frameAt + addr.Out(len(frame))
	header := must(EncodeHeader(headerAt, frameAt, index))
	buf = slices.Concat(buf, make([]byte, int(frameAt-base)-len(buf)), frame, header)
	if copy(image[spare.Offset:][:spare.Size], buf) < len(buf) {
		t.Fatalf(".spare is too small for %d bytes", len(buf))
	}
	for _, name := range []string{".eh_frame", ".eh_frame_hdr", ".gcc_except_table"} {
		s := file.Section(name)
		clear(image[s.Offset:][:s.Size])
	}
	i := slices.IndexFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_GNU_EH_FRAME })
	size := uint64(len(header))
	must(binary.Encode(image[binary.Size(elf.Header64{})+i*binary.Size(elf.Prog64{}):], binary.LittleEndian, elf.Prog64{
		Type: uint32(elf.PT_GNU_EH_FRAME), Flags: uint32(elf.PF_R), Off: spare.Offset + uint64(headerAt-base),
		Vaddr: uint64(headerAt), Paddr: uint64(headerAt), Filesz: size, Memsz: size, Align: 4,
	}))
	if err := os.WriteFile(path, image, 0o755); err != nil {
		t.Fatal(err)
	}
}

func TestUnwindersAcceptOurTables(t *testing.T) {
	for name, compile := range map[string]string{
		"gcc C":               "gcc -O2 -fexceptions testdata/cleanup.c",
		"gcc":                 "g++ -std=c++14 -O2 testdata/throw.cc",
		"gcc non-PIE":         "g++ -std=c++14 -O2 -fno-pie -no-pie testdata/throw.cc",
		"libc++abi":           "clang++-19 -std=c++14 -O2 -stdlib=libc++ testdata/throw.cc",
		"clang split":         "clang++-19 -std=c++14 -O2 -fbasic-block-sections=all testdata/throw.cc",
		"clang split non-PIE": "clang++-19 -std=c++14 -O2 -fbasic-block-sections=all -fno-pie -no-pie -stdlib=libc++ testdata/throw.cc",
		"rustc":               "rustc -O -C link-arg=-Wl,--no-gc-sections testdata/panic.rs",
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "program")
			run(t, append(strings.Fields(compile), "-o", path)...)
			want := run(t, path)
			replaceTables(t, path)
			if got := run(t, path); got != want || !strings.Contains(got, "drop 3") {
				t.Errorf("got\n%s\nwant\n%s", got, want)
			}
		})
	}
}
