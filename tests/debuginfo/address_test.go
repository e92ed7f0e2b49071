package debuginfo

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/rewrite"
	"github.com/gobolt/gobolt/tests/internal/harness"
)

func mapLog(t *testing.T, opts rewrite.AddressOptions, log string) []rewrite.MappedAddress {
	t.Helper()
	opts.Log = strings.NewReader(log)
	mapping, err := rewrite.MapAddresses(t.Context(), opts)
	if err != nil {
		t.Fatal(err)
	}
	return mapping.Addresses
}

// The original's own backtrace says what that of the output must map to.
func TestBacktraceMapsToTheOriginal(t *testing.T) {
	t.Parallel()
	s, root := ship(t), t.TempDir()
	install(t, byBuildID(t, root, s.stripped), harness.ReadFile(t, s.debug))
	want := regexp.MustCompile(`/app\(\+(0x\w+)\)`).FindAllStringSubmatch(harness.Must(t, s.stripped, "crash").Stdout, -1)

	own := optimizeTrained(t, s.full)
	bare := optimizeTrained(t, s.stripped)
	mirrored := t.TempDir() + s.stripped
	install(t, mirrored, harness.ReadFile(t, bare))
	linked := s.dir + "/linked"
	gobolt.Shuffle(t, s.full, linked, 1, "--debug-out", linked+".debug")
	harness.Must(t, "strip", "-R", ".note.gobolt.map", linked)

	for name, c := range map[string]struct {
		run string
		rewrite.AddressOptions
	}{
		"own DWARF":      {own, rewrite.AddressOptions{Output: own}},
		"named original": {bare, rewrite.AddressOptions{Output: bare, Original: s.full}},
		"mirrored":       {bare, rewrite.AddressOptions{Output: mirrored, DebugDirs: []string{root}}},
		"stripped later": {linked, rewrite.AddressOptions{Output: linked}},
	} {
		c.Returns = true
		log := strings.ReplaceAll(harness.Must(t, c.run, "crash").Stdout, c.run, c.Output)
		all := mapLog(t, c.AddressOptions, log)
		ours := slices.DeleteFunc(slices.Clone(all), func(a rewrite.MappedAddress) bool { return a.Original == "" })
		if len(ours) != len(want) || all[3].Kind != "other-file" {
			t.Fatalf("%s: got %+v, want %v", name, all, want)
		}
		for i, a := range ours {
			if a.Original != want[i][1] {
				t.Errorf("%s: got %+v, want %s", name, a, want[i][1])
			}
		}
		var places []string
		for _, f := range slices.Concat(ours[1].Frames, ours[2].Frames) {
			places = append(places, fmt.Sprintf("%s %s:%d", f.Function, filepath.Base(f.File), f.Line))
		}
		wanted := []string{"check " + marked(t, "COLD"), "churn " + marked(t, "INLINED"), "main " + marked(t, "CALL")}
		if ours[1].Function != "churn" || ours[1].Kind != "moved" || !slices.Equal(places, wanted) {
			t.Errorf("%s: got %+v at %v, want %v", name, ours[1], places, wanted)
		}
	}
}

func TestAddressForms(t *testing.T) {
	t.Parallel()
	s := ship(t)
	out := optimizeTrained(t, s.full)
	old, now := harness.ReadELF(t, s.full).Symbol(t, "churn").Value, harness.ReadELF(t, out).Symbol(t, "churn").Value
	entry := fmt.Sprintf(": %#x in churn", old)
	for query, want := range map[string]string{
		fmt.Sprintf("%#x", now):                        entry + "\n",
		fmt.Sprintf("app(+%#x)", now):                  entry + "\n",
		fmt.Sprintf("%#x --base 7f0000", now+0x7f0000): entry + "\n",
		"churn+0x0":             entry + "\n",
		"churn+0x0 --json":      fmt.Sprintf(`"original": "%#x"`, old),
		fmt.Sprintf("%#x", old): entry + " (in code that gobolt added",
		"churn.cold+0x0":        marked(t, "COLD"),
		"sink+0x0":              "not in the file's code",
		"0xffffffffffffffff":    "not in the file's code",
		"absent+0x1":            "no one symbol",
	} {
		expectAll(t, gobolt.Must(t, append([]string{"address", out}, strings.Fields(query)...)...).Stdout, want)
	}
	for want, args := range map[string][]string{
		"is no address":      {out, "main!"},
		"has no address map": {s.full, "0x1"},
		"was made from":      {out, "0x1", "--original", out},
	} {
		expectAll(t, gobolt.Try(t, append([]string{"address"}, args...)...).Stderr, want)
	}
}
