package attach_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/internal/addr"
	. "github.com/gobolt/gobolt/internal/elf/elftest"
	"github.com/gobolt/gobolt/internal/load"
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/profile"
	"github.com/gobolt/gobolt/internal/profile/attach"
	"github.com/gobolt/gobolt/internal/profile/fdata"
	"github.com/gobolt/gobolt/internal/program"
)

type fixture struct {
	*testing.T
	file   *File
	loaded *load.Loaded
	pool   parallel.Pool
}

func newFixture(t *testing.T) fixture {
	file := Program{Relocs: true, Frames: true, Imports: []string{"abs"}, Text: Seq(
		Func("_start", Call("f"), Call("idle"), Call("abs"), Exit()),
		Func("f", Compare(1), ShortBranch(Equal, "skip"), // offsets 0 and 5
			Label("call"), Call("g"), // 7
			Label("skip"), Ret()), // c
		Func("g", Work(2), Ret()),
		Func("idle", Work(2), Ret()),
	)}.Build(t)
	pool := parallel.NewPool(t.Context(), 1)
	loaded, err := load.Program(pool, file.File, load.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return fixture{t, file, loaded, pool}
}

func (x fixture) attach(prof *profile.Profile) *attach.Attached {
	attached, err := attach.Attach(x.pool, x.loaded.Program, x.loaded.Instructions, prof)
	if err != nil {
		x.Fatal(err)
	}
	return attached
}

func (x fixture) attachText(text string) *attach.Attached {
	prof := new(profile.Profile)
	if err := fdata.Read(prof, strings.NewReader(text), "p", 0); err != nil {
		x.Fatal(err)
	}
	return x.attach(prof)
}

func (x fixture) heat(a *attach.Attached, function string) program.Heat {
	return a.Of(x.loaded.Program.FragmentAt(x.file.Addr(function)).Func)
}

func TestBranchesGiveEdgesAndCalls(t *testing.T) {
	x := newFixture(t)
	// byAddress is the profile of a build whose code lies shift bytes further on.
	byAddress := func(shift addr.In) *attach.Attached {
		f, g := x.file.Addr("f")+shift, x.file.Addr("g")+shift
		prof := &profile.Profile{Branches: []profile.Branch{
			{To: f, Count: 10}, {From: f + 5, To: f + 7, Count: 3}, {From: f + 5, To: f + 12, Count: 7}, {From: f + 7, To: g, Count: 3},
		}}
		symbols := attach.Symbols(x.loaded.Program)
		for i := range symbols {
			symbols[i].Start += shift
			symbols[i].End += shift
		}
		prof.Define(symbols)
		return x.attach(prof)
	}
	for name, a := range map[string]*attach.Attached{
		"by name":            x.attachText("0 x 0 1 f 0 0 10\n1 f 5 1 f 7 0 3\n1 f 5 1 f c 0 7\n1 f 7 1 g 0 0 3"),
		"by address":         byAddress(0),
		"at other addresses": byAddress(16),
	} {
		graph := x.heat(a, "f").Graph
		if graph == nil {
			t.Fatalf("%s: f has no counts", name)
		}
		if b := graph.Blocks[0]; b.Count != 10 || b.Next.Count != 3 || b.Taken.Count != 7 {
			t.Errorf("%s: the first block is %+v", name, b)
		}
		if want := []program.Call{{From: x.file.Addr("call"), To: x.file.Addr("g"), Count: 3}}; !slices.Equal(a.Calls, want) {
			t.Errorf("%s: the calls are %v, want %v", name, a.Calls, want)
		}
		if g := x.heat(a, "g"); !g.Ran || g.Graph != nil {
			t.Errorf("%s: g was only entered, and has %+v", name, g)
		}
		if x.heat(a, "idle").Ran || a.Matched != 23 || a.Total != 23 {
			t.Errorf("%s: idle has %+v, and %v of %v counts match", name, x.heat(a, "idle"), a.Matched, a.Total)
		}
	}
}

func TestWhatMatches(t *testing.T) {
	x := newFixture(t)
	for _, c := range []struct {
		name, text     string
		matched, total float64
	}{
		{"a call to the PLT", "1 _start a 1 abs@PLT 0 0 4", 4, 4},
		{"a jump from the PLT to a library", "1 abs@PLT 0 0 x 0 0 4", 0, 0},
		{"a function that is gone", "1 f 7 1 gone 0 0 4", 0, 4},
		{"the middle of an instruction", "1 f 6 1 f 7 0 4", 0, 4},
		{"an offset that reaches the next function", "1 f 7 1 f 10 0 4", 0, 4},
		{"samples in a library", "no_lbr\n0 x 0 9\n1 g 2 1", 1, 1},
	} {
		if a := x.attachText(c.text); a.Matched != c.matched || a.Total != c.total {
			t.Errorf("%s: %v of %v match, want %v of %v", c.name, a.Matched, a.Total, c.matched, c.total)
		}
	}
}

func TestFunctionThatMisfitsKeepsItsBlockOrder(t *testing.T) {
	x := newFixture(t)
	a := x.attachText("1 f 5 1 f 7 0 3\n1 f 6 1 f 10 0 3")
	if f := x.heat(a, "f"); !f.Ran || f.Graph != nil || f.Bytes == 0 {
		t.Errorf("f has %+v, want heat but no counts for its blocks", f)
	}
	if x.heat(a, "g").Ran {
		t.Error("an offset beyond f counted for g")
	}
}

func TestSamplesWarmTheirPathAndItsCallees(t *testing.T) {
	x := newFixture(t)
	a := x.attachText("no_lbr\n1 f 7 20")
	if b := x.heat(a, "f").Graph.Blocks[0]; b.Next.Count <= b.Taken.Count {
		t.Errorf("the edge to the sampled block is not the hotter one: %+v", b)
	}
	if !x.heat(a, "g").Ran || x.heat(a, "idle").Ran {
		t.Errorf("g has %+v and idle %+v; only g is called from sampled code", x.heat(a, "g"), x.heat(a, "idle"))
	}
}

func TestSamplesOfOneInstructionAreDamped(t *testing.T) {
	x := newFixture(t)
	count := func(records string) uint64 {
		return x.heat(x.attachText("no_lbr\n"+records), "f").Graph.Blocks[0].Count
	}
	together, inTwoRecords, apart := count("1 f 0 200"), count("1 f 0 100\n1 f 0 100"), count("1 f 0 100\n1 f 5 100")
	if together != inTwoRecords || together >= apart {
		t.Errorf("one instruction's samples give %d, or %d in two records, and two instructions' give %d", together, inTwoRecords, apart)
	}
}
