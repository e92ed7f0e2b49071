package golang

import (
	"debug/dwarf"
	"debug/gosym"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

func TestToolsSeeNoDifference(t *testing.T) {
	var variants []variant
	for _, root := range roots(t) {
		variants = append(variants, variant{root: root}, variant{root: root, cgo: true}.with("-buildmode=pie", "-tags=c"))
		if root != debianRoot {
			variants = append(variants, variant{root: root, arm64: true})
		}
	}
	for _, v := range variants {
		t.Run(v.String(), func(t *testing.T) {
			t.Parallel()
			original := v.build(t, "debugged")
			rewrites := gobolt.InEveryMode(t, original)
			optimized := rewrites[len(rewrites)-1]
			if _, isSplit := harness.ReadELF(t, optimized.Main()).Lookup("main.settle.cold"); !isSplit {
				t.Fatal("main.settle was not split")
			}
			if v.cgo {
				rewrites = append(rewrites, gobolt.Shuffled(t, optimized, 2))
			} else if !v.arm64 {
				rewrites = append(rewrites, gobolt.Shuffled(t, original, 2, "--skip-funcs", `main\.book`))
			}
			checkTables(t, original, rewrites)
			if _, has := harness.ReadELF(t, optimized.Main()).Lookup("$x"); has && v.arm64 {
				t.Error("mapping symbols may hide the functions from go tool objdump")
			}
			if !v.cgo {
				checkStructure(t, original, optimized)
			}
			if !v.arm64 {
				checkDebuggers(t, v, original, rewrites)
			}
			if v.root == "" {
				checkGoTools(t, original, optimized)
				for _, strip := range harness.Strippers(original.Toolchain) {
					harness.CheckStripped(t, strip, original, optimized, original.Output(t))
				}
			}
		})
	}
}

// checkTables lets debug/gosym and debug/dwarf judge each other.
func checkTables(t *testing.T, original harness.Program, rewrites []harness.Program) {
	want := disagreements(t, original)
	for i, p := range rewrites {
		for what := range disagreements(t, p) {
			if !want[what] {
				t.Fatalf("rewrite %d: %s", i, what)
			}
		}
	}
}

// checkStructure wants llvm-dwarfdump to find no new kind of fault. It may never end on gcc's units.
func checkStructure(t *testing.T, original, rewritten harness.Program) {
	known := structuralFaults(t, original)
	for _, fault := range structuralFaults(t, rewritten) {
		if !slices.Contains(known, fault) {
			t.Error(fault)
		}
	}
}

// structuralFaults returns their kinds.
func structuralFaults(t *testing.T, p harness.Program) []string {
	report := harness.Try(t, "llvm-dwarfdump-19", "--verify", "--error-display=summary", p.Main()).Stdout
	return regexp.MustCompile(`(?m)^error: .* occurred`).FindAllString(report, -1)
}

// disagreements returns where the DWARF says something else of a function or a line than Go's own table.
func disagreements(t *testing.T, p harness.Program) map[string]bool {
	f := harness.ReadELF(t, p.Main())
	data, err := f.DWARF()
	if err != nil {
		t.Fatal(err)
	}
	table, found, rows := symbolTable(t, p.Main()), map[string]bool{}, 0
	for r := data.Reader(); ; {
		e, err := r.Next()
		if err != nil {
			t.Fatal(err)
		}
		if e == nil {
			break
		}
		switch e.Tag {
		case dwarf.TagCompileUnit:
			rows += compareLines(t, data, e, table, found)
		case dwarf.TagSubprogram:
			ranges, err := data.Ranges(e)
			if err != nil {
				t.Fatal(err)
			}
			for _, r := range ranges {
				if fn := table.PCToFunc(r[0]); fn != nil && (fn.Entry != r[0] || fn.End < r[1]) {
					found["the bounds of "+fn.Name] = true
				}
			}
		}
	}
	if rows < 5*len(table.Funcs) {
		t.Errorf("only %d rows were compared, for %d functions", rows, len(table.Funcs))
	}
	return found
}

// compareLines adds to found the statements of a unit that differ from the table, and returns how many it compared.
func compareLines(t *testing.T, data *dwarf.Data, unit *dwarf.Entry, table *gosym.Table, found map[string]bool) (count int) {
	lines, err := data.LineReader(unit)
	if err != nil {
		t.Fatal(err)
	}
	if language, _ := unit.Val(dwarf.AttrLanguage).(int64); lines == nil || language != languageGo {
		return 0
	}
	var row, next dwarf.LineEntry
	for row.EndSequence = true; ; row = next {
		err := lines.Next(&next)
		if err == io.EOF {
			return count
		}
		if err != nil {
			t.Fatal(err)
		}
		// Other rows may now start at padding, of which the two tables differ in an original too.
		if row.EndSequence || !row.IsStmt || row.Address == next.Address {
			continue
		}
		count++
		if file, line, fn := table.PCToLine(row.Address); fn == nil {
			found[fmt.Sprintf("%s:%d is in no function", row.File.Name, row.Line)] = true
		} else if line != row.Line || filepath.Base(file) != filepath.Base(row.File.Name) {
			found[fmt.Sprintf("in %s, %s:%d is %s:%d", fn.Name, row.File.Name, row.Line, file, line)] = true
		}
	}
}

const languageGo = 0x16

// checkGoTools compares what the go command's tools say of a split function and of the file.
func checkGoTools(t *testing.T, original, optimized harness.Program) {
	calls := regexp.MustCompile(`(?m)^ +(main\.go:\d+)\s.*CALL (main\.\S+)`)
	describe := func(p harness.Program) (facts []string) {
		tool := func(args ...string) string {
			return strings.ReplaceAll(harness.Must(t, slices.Concat([]string{"go"}, args, []string{p.Main()})...).Stdout, p.Main(), "")
		}
		facts = append(facts, tool("version", "-m"), tool("tool", "buildid"))
		facts = append(facts, regexp.MustCompile(`(?m) [TDB] main\..*`).FindAllString(tool("tool", "nm"), -1)...)
		for _, call := range calls.FindAllStringSubmatch(tool("tool", "objdump", "-s", `^main\.settle`), -1) {
			facts = append(facts, call[1]+" calls "+call[2])
		}
		slices.Sort(facts)
		return facts
	}
	want := describe(original)
	if got := describe(optimized); !slices.Equal(got, want) || !strings.Contains(fmt.Sprint(want), "calls main.complain") {
		t.Error(harness.FirstDifference(strings.Join(got, "\n"), strings.Join(want, "\n")))
	}

	cold := harness.ReadELF(t, optimized.Main()).Symbol(t, "main.settle.cold").Value
	place := harness.Must(t, "sh", "-c", `echo "$1" | go tool addr2line "$0"`, optimized.Main(), fmt.Sprintf("%#x", cold)).Stdout
	if !regexp.MustCompile(`^main\.settle\n.*/main\.go:\d\d\n$`).MatchString(place) {
		t.Errorf("addr2line says of the cold part: %q", place)
	}
}
