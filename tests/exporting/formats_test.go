package exporting

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

// export converts a profile to the format that the name stands for. It does so twice, as a report may replace another.
func export(t *testing.T, program, profile, name string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	for range 2 {
		gobolt.Must(t, "profile", "convert", program, profile, "-o", path)
	}
	return path
}

// quietly runs a reader, which must have no complaint.
func quietly(t *testing.T, args ...string) string {
	t.Helper()
	outcome := harness.Must(t, args...)
	if outcome.Stderr != "" {
		t.Errorf("%s says: %s", args, outcome.Stderr)
	}
	return outcome.Stdout
}

func annotate(t *testing.T, path string, flags ...string) string {
	return quietly(t, slices.Concat([]string{"callgrind_annotate"}, flags, []string{path})...)
}

func pprof(t *testing.T, path string, flags ...string) string {
	return harness.Must(t, slices.Concat([]string{"go", "tool", "pprof", "-nodefraction=0", "-edgefraction=0"}, flags, []string{path})...).Stdout
}

func TestPprofAndCallgrind(t *testing.T) {
	t.Parallel()
	program := compile(t, "g++", shapes, "-g", "-fcf-protection=none")
	profile := count(t, program)

	// square has three instructions, and cube four.
	stacks := export(t, program, profile, "app.pb.gz")
	top := pprof(t, stacks, "-top")
	expectMatch(t, top, `^Type: instructions`, `^ +453 .* shapes::square\(int\)$`, `^ +1800 .* shapes::cube\(int\)$`, `mix.* \(inline\)$`)
	expectMatch(t, pprof(t, stacks, "-list", "mix"), `\d+00 +\d+00 +\d+:.*// inlined`)
	expectMatch(t, pprof(t, stacks, "-peek", "square"), `450 .*shapes::apply\(int\)\n +3 .* main\n`)
	expectMatch(t, pprof(t, stacks, "-peek", "square", "-sample_index=calls"), `150 .*shapes::apply\(int\)\n +1 .* main\n`)

	costs := export(t, program, profile, "callgrind.out.1")
	flat := annotate(t, costs, "--threshold=100")
	expectMatch(t, flat, `^ +453 .*shapes.cc:shapes::square\(int\)`, `^ *[\d,]+00 .*// inlined`, `=> .*shapes::cube\(int\) \(450x\)`)
	total := regexp.MustCompile(`([\d,]+) .*PROGRAM TOTALS`).FindStringSubmatch(flat)[1]
	expectMatch(t, top, "of "+strings.ReplaceAll(total, ",", "")+" total")
	expectMatch(t, annotate(t, costs, "--inclusive=yes", "--tree=both"),
		`\(99\.\d+%\) +\* .*:main `, `450 .*< .*shapes::apply\(int\) \(150x\)`, `> +\?\?\?:puts \(1x\)`)
	expectMatch(t, string(harness.ReadFile(t, costs)), `^jcnd=599/600 0x`, `^jump=100 0x`)
}

func TestSamplesAreLabelled(t *testing.T) {
	t.Parallel()
	program := compile(t, "g++", shapes, "-g")
	samples := harness.FileWith(t, []byte("no_lbr\n1 _ZN6shapes4cubeEi 0 7\n1 main 0 2\n"))
	expectMatch(t, pprof(t, export(t, program, samples, "a.pprof"), "-top"), `^Type: samples`, `^ +7 .*cube`)
	expectMatch(t, annotate(t, export(t, program, samples, "a.callgrind")), `Events recorded: +Samples`, `^7 .*shapes.cc:shapes::cube`)
	expectMatch(t, gobolt.Try(t, "profile", "convert", program, samples, "--format", "drcov", "-o", "-").Stderr, "is of samples")
	expectMatch(t, gobolt.Try(t, "profile", "convert", program, samples, count(t, program), "--format", "pprof", "-o", "-").Stderr, "samples and branches")
}

func TestNamesStayText(t *testing.T) {
	t.Parallel()
	const odd, shown = "(1) a,b\nfn=c\xff", `\(1\) a(,|\\x2c)b\\nfn=c\\xff`
	source := filepath.Join(t.TempDir(), odd+".cc")
	harness.WriteFile(t, source, harness.ReadFile(t, shapes))
	program := filepath.Join(t.TempDir(), odd)
	harness.Must(t, "objcopy", "--redefine-sym", "_ZN6shapes4cubeEi="+odd, compile(t, "clang++-19", source, "-g", "-w"), program)
	profile := count(t, program)
	expectMatch(t, pprof(t, export(t, program, profile, "a.pprof"), "-top", "-lines"), shown+" .*"+shown+`\.cc:\d+$`)
	expectMatch(t, annotate(t, export(t, program, profile, "a.callgrind"), "--threshold=100"), shown+`\.cc:`+shown)
	modules, _ := readDrcov(t, export(t, program, profile, "a.drcov"))
	expectMatch(t, modules[0].path, shown+"$")
}

type module struct {
	base, end uint64
	path      string
}

type block struct {
	Offset       uint32
	Size, Module uint16
}

func readDrcov(t *testing.T, path string) (modules []module, blocks []block) {
	t.Helper()
	in := bytes.NewBuffer(harness.ReadFile(t, path))
	scan := func(format string, values ...any) {
		if _, err := fmt.Fscanf(in, format, values...); err != nil {
			t.Fatalf("reading %q: %v", format, err)
		}
	}
	var n, id int
	var entry uint64
	scan("DRCOV VERSION: 2\nDRCOV FLAVOR: drcov-64\nModule Table: version 2, count %d\nColumns: id, base, end, entry, path\n", &n)
	modules = make([]module, n)
	for i := range modules {
		scan("%d, 0x%x, 0x%x, 0x%x,", &id, &modules[i].base, &modules[i].end, &entry)
		rest, _ := in.ReadString('\n')
		modules[i].path = strings.TrimSpace(rest)
		if id != i || strings.Contains(rest, ",") {
			t.Errorf("module %d has the id %d and the path %q", i, id, rest)
		}
	}
	scan("BB Table: %d bbs\n", &n)
	blocks = make([]block, n)
	if err := binary.Read(in, binary.LittleEndian, blocks); err != nil || in.Len() > 0 {
		t.Fatalf("%d bytes are left behind the blocks: %v", in.Len(), err)
	}
	return modules, blocks
}

// bytesThatRan is how much of a symbol the blocks of one module cover.
func bytesThatRan(symbol elf.Symbol, base uint64, blocks []block) (size uint64) {
	for _, b := range blocks {
		if at := base + uint64(b.Offset); symbol.Value <= at && at < symbol.Value+symbol.Size {
			size += uint64(b.Size)
		}
	}
	return size
}

func TestDrcov(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"-pie", "-no-pie"} {
		program := compile(t, "gcc", "testdata/straight.c", mode)
		stripped, _ := harness.StripApart(t, program)
		modules, blocks := readDrcov(t, export(t, stripped, count(t, stripped), "app.drcov"))
		file := harness.ReadELF(t, program)
		if long := file.Symbol(t, "straight"); long.Size < 1<<17 || bytesThatRan(long, modules[0].base, blocks) != long.Size {
			t.Errorf("%s: %d of the %d bytes of a long block ran", mode, bytesThatRan(long, modules[0].base, blocks), long.Size)
		}
		if size := bytesThatRan(file.Symbol(t, "idle"), modules[0].base, blocks); size > 0 {
			t.Errorf("%s: %d bytes of an idle function ran", mode, size)
		}
	}
}

func TestSeveralFilesInOne(t *testing.T) {
	t.Parallel()
	programs := []string{compile(t, "g++", shapes), compile(t, "gcc", "testdata/straight.c")}
	cover := func(name string) string {
		path := filepath.Join(t.TempDir(), name)
		gobolt.Must(t, "cover", programs[0], programs[1], "--run", strings.Join(programs, " && "), "-o", path)
		return path
	}
	modules, blocks := readDrcov(t, cover("both.drcov"))
	if len(modules) != 2 || modules[1].base < modules[0].end || modules[1].path != programs[1] {
		t.Fatalf("the modules are %+v", modules)
	}
	second := slices.DeleteFunc(blocks, func(b block) bool { return b.Module != 1 })
	if long := harness.ReadELF(t, programs[1]).Symbol(t, "straight"); bytesThatRan(long, 0, second) != long.Size {
		t.Errorf("the blocks of the second module are %v", second)
	}
	expectMatch(t, pprof(t, cover("both.pprof"), "-top"), `^ +3000\d .* straight$`, `shapes::cube`)
	expectMatch(t, annotate(t, cover("both.callgrind")), `^30,00\d .*straight \[`+regexp.QuoteMeta(programs[1]), `shapes::cube.* \[`+regexp.QuoteMeta(programs[0]))
}
