package exporting

import (
	"cmp"
	"path/filepath"
	"slices"
	"testing"

	"github.com/gobolt/gobolt/rewrite"
	"github.com/gobolt/gobolt/tests/internal/harness"
)

const shapes = "testdata/shapes.cc"

func TestShow(t *testing.T) {
	t.Parallel()
	profile := count(t, compile(t, "g++", shapes))

	all := decode[rewrite.ProfileSummary](t, "profile", "show", profile)
	top := decode[rewrite.ProfileSummary](t, "profile", "show", profile, "--top", "2")
	if len(all.Functions) < 8 || !slices.Equal(top.Functions, all.Functions[:2]) || top.Total != all.Total {
		t.Errorf("--top 2 gives %+v of %+v", top, all)
	}
	expectMatch(t, gobolt.Must(t, "profile", "show", profile, "--top", "1").Stdout, `^and \d+ more$`)

	for _, name := range []string{"_ZN6shapes6squareEi", "shapes::square", "shapes::square(int)"} {
		f := decode[rewrite.FunctionProfile](t, "profile", "show", profile, "--function", name)
		if want := []rewrite.Transfer{{Name: "_ZN6shapes5applyEi", Count: 150}, {Name: "main", Count: 1}}; !slices.Equal(f.Callers, want) {
			t.Errorf("the callers of %s are %v, want %v", name, f.Callers, want)
		}
	}
	expectMatch(t, gobolt.Must(t, "profile", "show", profile, "--function", "shapes::apply").Stdout,
		`callees\n.* 600  shapes::pick\(int\)`, `indirect targets from \+0x\w+\n.* 450  shapes::cube\(int\)\n.* 150  shapes::square\(int\)\n\z`)
	pick := decode[rewrite.FunctionProfile](t, "profile", "show", profile, "--function", "shapes::pick")
	if len(pick.Indirect) != 1 || pick.Indirect[0].Count != 600 || len(pick.Indirect[0].Targets) != 6 {
		t.Errorf("the switch has the targets %+v", pick.Indirect)
	}

	for name, want := range map[string]string{"shapes::scale": "ambiguous.*scaleEi", "sqare": "has no function", "shapes::squar3": "similar are.*square"} {
		refused := gobolt.Try(t, "profile", "show", profile, "--function", name)
		expectMatch(t, refused.Stderr, want)
	}
}

func names(changes []rewrite.FunctionChange) (all []string) {
	for _, c := range changes {
		all = append(all, cmp.Or(c.B.Name, c.A.Name))
	}
	return all
}

func TestDiffOfTwoRuns(t *testing.T) {
	t.Parallel()
	program := compile(t, "g++", shapes)
	short, long := count(t, program), count(t, program, "long")
	text := filepath.Join(t.TempDir(), "short.fdata")
	gobolt.Must(t, "profile", "merge", short, "-o", text)
	for _, a := range []string{short, text} {
		d := decode[rewrite.ProfileDiff](t, "profile", "diff", a, long)
		if !slices.Equal(names(d.OnlyA), []string{"_ZN6shapes4rareEv"}) || len(d.OnlyB) > 0 {
			t.Errorf("only in A are %v, and only in B %v", d.OnlyA, d.OnlyB)
		}
	}
	expectMatch(t, gobolt.Must(t, "profile", "diff", short, long).Stdout, `450 +900 +\+450  shapes::cube`, `only in A\n.*-1  shapes::rare`)
	expectMatch(t, gobolt.Must(t, "profile", "diff", short, text).Stdout, `0 only in A, 0 only in B, 0 changed`)
}

func TestDiffOfStrippedBuilds(t *testing.T) {
	t.Parallel()
	before, after := count(t, compile(t, "g++", shapes, "-s")), count(t, compile(t, "g++", shapes, "-s", "-DLATER"))
	d := decode[rewrite.ProfileDiff](t, "profile", "diff", before, after)
	// The C library's start-up code has no unwind entries, so it is not always found in a stripped file.
	lost := slices.ContainsFunc(d.OnlyA, func(c rewrite.FunctionChange) bool { return c.A.Entries > 1 })
	if lost || len(d.OnlyB) != 1 || d.OnlyB[0].B.Entries != 600 || d.Unchanged < 6 {
		t.Errorf("want only the added function to be new, but got %+v", d)
	}
}

func TestDiffOfAFunctionWithoutProbes(t *testing.T) {
	t.Parallel()
	program := compile(t, "g++", shapes)
	partial := program + ".inst"
	gobolt.Must(t, "instrument", program, "-o", partial, "--skip-funcs", "_ZN6shapes4pickEi")
	harness.Must(t, partial, "long")
	d := decode[rewrite.ProfileDiff](t, "profile", "diff", count(t, program, "long"), harness.ProfileOf(partial))
	if !slices.Equal(names(d.Unknown), []string{"_ZN6shapes4pickEi"}) || len(d.OnlyA)+len(d.Changed) > 0 {
		t.Errorf("want pick alone to be unknown, but got %+v", d)
	}
}

func TestDiffOfTexts(t *testing.T) {
	t.Parallel()
	file := func(text string) string { return harness.FileWith(t, []byte(text)) }
	a := file("1 main 4 1 f.isra.0/1 0 0 30\n1 f.isra.0/1 8 1 f.isra.0.cold/1 0 0 10\n1 main 9 1 init/1 0 0 10\n")
	b := file("1 main 4 1 f.constprop.0/1 0 0 45\n1 main 9 1 init/2 0 0 5\n")
	expectMatch(t, gobolt.Must(t, "profile", "diff", a, b).Stdout,
		`40 +45 +\+5  f.constprop.0/1 \(f.isra.0/1 in A\)`, `only in A\n.*init/1\n\n`, `only in B\n.*init/2\n\n`)

	mixed := gobolt.Must(t, "profile", "diff", b, file("no_lbr\n1 f.constprop.0/1 0 3\n1 init/2 0 3\n"))
	expectMatch(t, mixed.Stdout, `-40.0 points  f.constprop`)
	expectMatch(t, mixed.Stderr, `only their shares`)
}
