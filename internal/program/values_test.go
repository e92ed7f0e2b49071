package program_test

import (
	"fmt"
	"hash/maphash"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/gobolt/gobolt/emit"
	"github.com/gobolt/gobolt/internal/addrmap"
	. "github.com/gobolt/gobolt/internal/elf/elftest"
	"github.com/gobolt/gobolt/internal/elf/output"
	. "github.com/gobolt/gobolt/internal/load/loadtest"
	"github.com/gobolt/gobolt/internal/profile/attach"
	"github.com/gobolt/gobolt/internal/profile/convert"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/table"
	"github.com/gobolt/gobolt/internal/tool/metrics"
	"github.com/gobolt/gobolt/passes"
	"github.com/gobolt/gobolt/passes/probes"
	"github.com/gobolt/gobolt/runtime"
)

// digest hashes all that a value leads to, private fields included.
type digest struct {
	maphash.Hash
	seen map[pointer]bool
}

type pointer struct {
	to   reflect.Type
	addr uintptr
}

func digestOf(seed maphash.Seed, v reflect.Value) uint64 {
	d := digest{seen: map[pointer]bool{}}
	d.SetSeed(seed)
	d.add(v)
	return d.Sum64()
}

func (d *digest) add(v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer:
		p := pointer{v.Type(), v.Pointer()}
		fmt.Fprint(d, p.addr, ";")
		if !d.seen[p] && v.Type() != reflect.TypeFor[*os.File]() {
			d.seen[p] = true
			d.add(v.Elem())
		}
	case reflect.Interface:
		d.add(v.Elem())
	case reflect.Struct:
		for i := range v.NumField() {
			d.add(v.Field(i))
		}
	case reflect.Slice, reflect.Array:
		if v.Kind() == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8 {
			d.Write(v.Bytes())
			return
		}
		for i := range v.Len() {
			d.add(v.Index(i))
		}
	case reflect.Map:
		var sum uint64 // which does not depend on the order
		for key, value := range v.Seq2() {
			sum += digestOf(d.Seed(), key) * (digestOf(d.Seed(), value) | 1)
		}
		fmt.Fprint(d, sum, ";")
	default:
		fmt.Fprint(d, v, ";")
	}
}

// watch holds the values that the steps so far have returned.
type watch struct {
	t       *testing.T
	seed    maphash.Seed
	values  map[string]reflect.Value
	digests map[string]uint64
}

func newWatch(t *testing.T, l *Lifted) *watch {
	w := &watch{t, maphash.MakeSeed(), map[string]reflect.Value{}, map[string]uint64{}}
	w.after("lifting", l.Program, nil)
	w.after("reading the pointers", l.Pointers, nil)
	return w
}

// after checks that a step has changed no earlier value, and adds its own.
func (w *watch) after(step string, result any, err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatalf("%s: %v", step, err)
	}
	for earlier, value := range w.values {
		if digestOf(w.seed, value) != w.digests[earlier] {
			w.t.Fatalf("%s changed the result of %s", step, earlier)
		}
	}
	w.values[step] = reflect.ValueOf(result)
	w.digests[step] = digestOf(w.seed, w.values[step])
}

// emit takes the steps from a trimmed plan to the code.
func (w *watch) emit(l *Lifted, plan *program.Plan, assembler *emit.Assembler) {
	img, err := output.New(l.File.File, l.Program.Arch.PageSize())
	w.after("opening the image", nil, err)
	defer img.Close()
	placement, err := emit.Place(l.Pool, plan, assembler, img)
	w.after("placing", nil, err)
	w.after("mapping", placement.Map, nil)
	placement.Counters = l.Addr(".data").Unmoved()
	placement.TargetRoutine = l.Addr(".text").Unmoved()
	w.after("writing the code", nil, placement.WriteCode(l.Pool, l.Pointers, img))
}

// scarce is a table with room for two functions, so that trimming has work to do.
type scarce struct{}

func (scarce) Limit(*program.Program) table.Limit { return table.Limit{Room: 2} }

func (scarce) Cost(*program.Program, *program.Function, []*addrmap.Fragment) int { return 1 }

func targets() map[string]Program {
	all := map[string]Program{
		"program":                     {Relocs: true, Frames: true, Imports: []string{"puts"}},
		"program without relocations": {PIE: true, Frames: true, Imports: []string{"puts"}},
		"kernel":                      {Kernel: true, Relocs: true},
		"kernel without relocations":  {Kernel: true},
	}
	for name, p := range all {
		p.Text = Seq(
			Func("_start", Call("f"), Call("pick"), Call("rigid"), CallThrough("hook"), Exit()),
			Func("f", Branch(Equal, "hop"), Work(20), Ret(), Label("hop"), Jump("goal"), Trap(), Label("goal"), Call("puts"), Ret()),
			Func("pick", Compare(1), ShortBranch(Above, "zero"), Switch("table"), Label("zero"), Work(1), Label("one"), Ret()),
			Func("rigid", Work(1), Bytes(0xe2, 0xfc), Ret()), // loop has no long form
			RandomFunc(rand.New(rand.NewPCG(1, 1)), "idle"))
		if p.Imports == nil {
			p.Text = Seq(p.Text, Func("puts", Ret()))
		}
		p.ReadOnly = Seq(Label("table"), Distance("zero", "table"), Distance("one", "table"))
		p.Data = Object("hook", Pointer("idle"))
		all[name] = p
	}
	return all
}

// records are a profile of the targets: _start calls three functions, and f takes its branch and its jump.
const records = `1 _start 0 1 f 0 0 9
1 _start 5 1 pick 0 0 9
1 _start a 1 rigid 0 0 9
1 f 0 1 f 2f 0 9
1 f 2f 1 f 36 0 9
`

func TestNoStepOfOptimizingChangesAnEarlierValue(t *testing.T) {
	path := filepath.Join(t.TempDir(), "profile.fdata")
	if err := os.WriteFile(path, []byte(records), 0o644); err != nil {
		t.Fatal(err)
	}
	configs := map[string]passes.Config{
		"by profile": {OrderBlocks: true, Split: true, SplitAllCold: true, BypassPLT: true, Reuse: true, ReuseAlways: true},
		"shuffled":   {Shuffle: true, BypassPLT: true},
	}
	for target, p := range targets() {
		for name, config := range configs {
			t.Run(target+"/"+name, func(t *testing.T) {
				l := Lift(t, p)
				w := newWatch(t, l)
				reader := convert.Reader{Pool: l.Pool, Program: l.Program, Path: l.Path}
				profile, err := reader.Read(t.Context(), []string{path})
				w.after("reading the profile", profile, err)
				attached, err := attach.Attach(l.Pool, l.Program, l.Instructions, profile)
				w.after("attaching", attached, err)
				if !attached.Of(l.Func("f")).Weighted() {
					t.Fatal("the profile gives f no counts")
				}
				before, err := metrics.Before(l.Pool, l.Program, &attached.Counts)
				w.after("predicting for the input", before, err)

				assembler := emit.NewAssembler(l.Program)
				config.Size = assembler.EntrySize
				plan, err := passes.Run(l.Pool, l.Program, &attached.Counts, config)
				w.after("the passes", plan, err)
				plan, _, err = emit.TrimToBudget(l.Pool, plan, assembler, []table.Limited{scarce{}})
				w.after("trimming", plan, err)
				after, err := before.After(l.Pool, plan)
				w.after("predicting for the plan", after, err)
				w.emit(l, plan, assembler)
			})
		}
	}
}

func TestNoStepOfInstrumentingChangesAnEarlierValue(t *testing.T) {
	for target, p := range targets() {
		t.Run(target, func(t *testing.T) {
			l := Lift(t, p)
			w := newWatch(t, l)
			machine, err := runtime.For(l.Program.Arch)
			w.after("choosing the machine", nil, err)
			assembler := emit.NewAssembler(l.Program)
			placed, err := probes.Place(l.Pool, l.Program, machine, nil, assembler, nil)
			w.after("placing the probes", placed, err)
			plan, _, err := emit.TrimToBudget(l.Pool, placed.Plan, assembler, []table.Limited{scarce{}})
			w.after("trimming", plan, err)
			numbered := placed.Number(plan)
			w.after("numbering", numbered, nil)
			w.emit(l, numbered.Plan, assembler)
		})
	}
}

func TestTheDigestSeesADeepChange(t *testing.T) {
	l := Lift(t, targets()["program"])
	seed, value := maphash.MakeSeed(), reflect.ValueOf(l.Program)
	before := digestOf(seed, value)
	l.Fragment("f").Refs[0].Offset++
	if digestOf(seed, value) == before {
		t.Error("a changed reference leaves the digest as it was")
	}
}
