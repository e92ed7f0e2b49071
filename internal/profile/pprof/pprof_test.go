package pprof_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"maps"
	"path"
	"runtime"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/load"
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/profile/pprof"
	"github.com/gobolt/gobolt/internal/profile/stale"
	"github.com/gobolt/gobolt/internal/program"
	proto "github.com/google/pprof/profile"
)

// ownProgram lifts the test's own file, which is a Go program.
func ownProgram(t testing.TB) *program.Program {
	t.Helper()
	in, err := load.Open("/proc/self/exe", load.DebugSearch{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(in.Close)
	loaded, err := load.Program(parallel.NewPool(context.Background(), 0), in.File, load.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return loaded.Program
}

//go:noinline
func callee() []uintptr {
	stack := make([]uintptr, 2)
	runtime.Callers(1, stack)
	return stack
}

//go:noinline
func caller() []uintptr { return callee() }

func stackProfile() *proto.Profile { return profileOf(caller()) }

// profileOf has seven samples of a stack, and no addresses.
func profileOf(stack []uintptr) *proto.Profile {
	sample := &proto.Sample{Value: []int64{70}}
	p := &proto.Profile{SampleType: []*proto.ValueType{{Type: "cpu"}}, Period: 10, Sample: []*proto.Sample{sample}}
	for i, pc := range stack {
		frame, _ := runtime.CallersFrames([]uintptr{pc}).Next()
		_, start := frame.Func.FileLine(frame.Entry)
		const shift = 100 // the file has been edited since
		f := &proto.Function{ID: uint64(1 + i), Name: frame.Function, StartLine: int64(start + shift)}
		p.Function = append(p.Function, f)
		p.Location = append(p.Location, &proto.Location{ID: f.ID, Line: []proto.Line{{Function: f, Line: int64(frame.Line + shift)}}})
	}
	sample.Location = p.Location
	return p
}

func encoded(t testing.TB, p *proto.Profile) []byte {
	var data bytes.Buffer
	if err := p.WriteUncompressed(&data); err != nil {
		t.Fatal(err)
	}
	return data.Bytes()
}

func compressed(data []byte) []byte {
	var out bytes.Buffer
	w, _ := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	w.Write(data)
	w.Close()
	return out.Bytes()
}

func TestLinesLeadToSamplesAndCalls(t *testing.T) {
	p := ownProgram(t)
	r, err := pprof.Read(bytes.NewReader(encoded(t, stackProfile())))
	if err != nil {
		t.Fatal(err)
	}
	prof, shares, err := r.Match(p, pprof.Options{Images: []pprof.Image{{File: p.File}}})
	if err != nil || shares != (stale.Shares{Inferred: 7}) || prof.Total() != 7 || len(prof.Stacked) != 1 {
		t.Fatalf("got %+v with %+v, %v", prof, shares, err)
	}
	call := prof.Stacked[0]
	var inst isa.Inst
	p.Arch.Decode(p.FragmentAt(call.From).Bytes(call.From), call.From, &inst)
	if !strings.HasSuffix(p.Describe(call.To), ".callee") || inst.Flow != isa.Call || inst.Target != call.To || call.Count != 7 {
		t.Errorf("the call is from %s to %s", p.Describe(call.From), p.Describe(call.To))
	}
	for _, s := range prof.Samples {
		if p.FragmentAt(s.At).Start != call.To || s.At == call.To {
			t.Errorf("a sample lies at %s", p.Describe(s.At))
		}
	}
}

type walker [2]int

//go:noinline
func (walker) walk() []uintptr {
	stack := make([]uintptr, 2)
	runtime.Callers(1, stack)
	return stack
}

var anyWalker interface{ walk() []uintptr } = walker{}

//go:noinline
func throughInterface() []uintptr { return anyWalker.walk() }

func TestWrappersArePutBackInStacks(t *testing.T) {
	p := ownProgram(t)
	r, err := pprof.Read(bytes.NewReader(encoded(t, profileOf(throughInterface()))))
	if err != nil {
		t.Fatal(err)
	}
	prof, _, err := r.Match(p, pprof.Options{Images: []pprof.Image{{File: p.File}}})
	if err != nil {
		t.Fatal(err)
	}
	callees := map[string]string{}
	short := func(a addr.In) string { return strings.TrimPrefix(path.Base(p.FragmentAt(a).Name), "pprof_test.") }
	for _, call := range prof.Stacked {
		callees[short(call.From)] = short(call.To)
	}
	if want := map[string]string{"throughInterface": "(*walker).walk", "(*walker).walk": "walker.walk"}; !maps.Equal(callees, want) {
		t.Errorf("the calls are %v, want %v", callees, want)
	}
}

func TestIs(t *testing.T) {
	plain := encoded(t, stackProfile())
	for _, head := range [][]byte{plain, plain[:len(plain)-3], compressed(plain), []byte("heap profile: 1: 2 [3: 4] @ heap/1048576\n")} {
		if !pprof.Is(head) {
			t.Errorf("%q is not recognized", head)
		}
	}
	const fdata = "\n1 main 0 1 f 0 0 1\n1 main 4 1 g 0 0 1\n"
	for _, head := range []string{"", fdata, string(compressed([]byte(fdata))), "2 f/a.c/1 0 1\n", "B 10 20 1 0\n", "---\nheader:\n", "PERFILE2\x68\x00\x08", "\x7fELF\x08"} {
		if pprof.Is([]byte(head)) {
			t.Errorf("%q is taken for pprof's", head)
		}
	}
}

func TestRefusals(t *testing.T) {
	mutex, negative := stackProfile(), stackProfile()
	mutex.SampleType[0].Type = "delay"
	negative.Sample[0].Value[0] = -1
	const emptySample = "\x12\x00"
	for want, data := range map[string][]byte{
		`"delay", not of CPU time`: encoded(t, mutex),
		`"mutex", not of CPU time`: []byte("--- mutex:\ncycles/second=1\n"),
		"negative":                 encoded(t, negative),
		"more than 64 MiB":         bytes.Repeat(compressed(make([]byte, 1<<20)), 100),
		"records":                  bytes.Repeat([]byte(emptySample), pprof.MaxRecords+1),
		"damaged":                  encoded(t, stackProfile())[:20],
	} {
		if _, err := pprof.Read(bytes.NewReader(data)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func FuzzMatch(f *testing.F) {
	p := ownProgram(f)
	placed := stackProfile()
	placed.Mapping = []*proto.Mapping{{ID: 1, File: "test"}}
	placed.Location[0] = &proto.Location{ID: 1, Address: uint64(p.File.Entry), Mapping: placed.Mapping[0]}
	f.Add(encoded(f, stackProfile()))
	f.Add(encoded(f, placed))
	f.Fuzz(func(t *testing.T, data []byte) {
		pprof.Is(data)
		r, err := pprof.Read(bytes.NewReader(data))
		if err != nil {
			return
		}
		r.ByFunction()
		prof, _, err := r.Match(p, pprof.Options{Images: []pprof.Image{{File: p.File, Path: "test"}}})
		if err != nil {
			return
		}
		for _, s := range prof.Samples {
			if section := p.File.SectionAt(s.At); section == nil || !section.IsCode() {
				t.Fatalf("a sample lies at %s", s.At)
			}
		}
	})
}
