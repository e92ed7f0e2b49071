package gobinary

import (
	"os"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/format/pclntab"
)

// The tests read their own program, whose runtime is the judge.
func ownBytes(t testing.TB) []byte {
	t.Helper()
	data, err := os.ReadFile("/proc/self/exe")
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func open(t testing.TB, data []byte) *Binary {
	t.Helper()
	f, err := input.Parse(data)
	if err != nil {
		t.Fatal(err)
	}
	b, err := Open(f)
	if err != nil {
		t.Fatal(err)
	}
	return b
}

// loadBias is how far from its addresses the program runs.
func loadBias(t *testing.T, b *Binary) uintptr {
	running := reflect.ValueOf(Open).Pointer()
	for f := range b.Fragments() {
		if b.NameOf(f.Record) == runtime.FuncForPC(running).Name() {
			return running - uintptr(f.Entry)
		}
	}
	t.Fatal("Open is not listed")
	return 0
}

func TestSourceIsWhatTheRuntimeSays(t *testing.T) {
	b := open(t, ownBytes(t))
	if b.Build.Version != runtime.Version() {
		t.Errorf("the version is %q", b.Build.Version)
	}
	bias := loadBias(t, b)
	inlined, generated := 0, 0
	for f := range b.Fragments() {
		if !f.IsGo() {
			continue
		}
		if found, _ := b.FragmentAt(f.End - 1); found.Range != f.Range {
			t.Fatalf("%v is found as %v", f.Range, found.Range)
		}
		s := b.SourceOf(f)
		for span := range s.Spans() {
			frames := slices.Collect(s.Frames(span.End - 1))
			pc := uintptr(span.Start) + bias
			want := runtime.FuncForPC(pc)
			file, line := want.FileLine(pc)
			name, _, _ := strings.Cut(want.Name(), "[")
			if got := frames[0]; got.File != file || int(got.Line) != line || !strings.HasPrefix(got.Function, name) {
				t.Fatalf("%s is %+v, want %s at %s:%d", span.Start, got, want.Name(), file, line)
			}
			outermost := frames[len(frames)-1]
			if outermost.Function != b.NameOf(f.Record) || strings.Contains(outermost.Function, ".deferwrap") && !outermost.IsGenerated {
				t.Fatalf("the frames of %s are %+v", span.Start, frames)
			}
			inlined += len(frames) - 1
			if outermost.IsGenerated {
				generated++
			}
		}
	}
	if inlined == 0 || generated == 0 {
		t.Errorf("%d frames are inlined, and %d generated", inlined, generated)
	}
}

func TestTypesNameOnlyEntries(t *testing.T) {
	b := open(t, ownBytes(t))
	types, err := b.ReadTypes()
	if err != nil || len(types.Offsets) == 0 || len(types.Pointers) == 0 {
		t.Fatalf("%v, or nothing was found", err)
	}
	var targets []addr.In
	for _, at := range types.Offsets {
		targets = append(targets, b.Address(uint32(b.Number(at, 4))))
	}
	for _, at := range types.Pointers {
		targets = append(targets, b.Pointer(at))
	}
	for _, target := range targets {
		if f, found := b.FragmentAt(target); !found || f.Entry != target {
			t.Fatalf("%s is no entry", target)
		}
	}
}

// FuzzTables overwrites bytes at a place in one of the tables.
func FuzzTables(f *testing.F) {
	data := ownBytes(f)
	whole := open(f, data)
	starts := []addr.In{whole.Module, whole.Section(buildInfoSection).Start, whole.Get(HeaderField), whole.Get(IndexField),
		whole.Get(IndexField) + addr.In(whole.RecordOffset(0)), whole.Get(PartField(pclntab.Values)), whole.Get(whole.Layout.Funcdata), whole.Get(whole.Layout.types)}
	for table := range starts {
		f.Add(uint8(table), uint16(40), []byte{0xff, 0xff, 0xff, 0x7f})
	}
	f.Fuzz(func(t *testing.T, table uint8, offset uint16, damage []byte) {
		place := whole.Rest(starts[int(table)%len(starts)] + addr.In(offset))
		saved := slices.Clone(place[:min(len(place), len(damage))])
		copy(place, damage)
		defer copy(place, saved)
		file, err := input.Parse(data)
		if err != nil {
			return
		}
		b, err := Open(file)
		if err != nil {
			return
		}
		b.LendNames()
		_, _ = b.ReadTypes() // it may fail
		for f := range b.Fragments() {
			s := b.SourceOf(f)
			for span := range s.Spans() {
				if span.Size() == 0 || span.End > f.End || len(slices.Collect(s.Frames(span.Start))) == 0 {
					t.Fatalf("%v is a span of %v", span, f.Range)
				}
			}
			if f.Index > 200 {
				break
			}
		}
	})
}
