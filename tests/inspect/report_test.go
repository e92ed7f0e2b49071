package inspect

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/reason"
	"github.com/gobolt/gobolt/internal/tool/report"
	"github.com/gobolt/gobolt/rewrite"
	"github.com/gobolt/gobolt/tests/internal/browser"
	"github.com/gobolt/gobolt/tests/internal/harness"
)

const reportSource = `
#define KEEP __attribute__((noipa))
volatile int sink;
KEEP void never_runs(void) { sink = 1; }
KEEP void skipped(int i) { sink += i; }
KEEP void mangled(int i) __asm__("_ZN5shape4areaIiEEvT_");
KEEP void mangled(int i) { sink -= i; }
KEEP void busy(int n) { for (int i = 0; i < n; i++) if (__builtin_expect(i < sink - 1000000, 1)) never_runs(); else sink ^= 1; }
int main(void) { for (int i = 0; i < 100; i++) busy(1000), skipped(i), mangled(i); }
`

func buildForReport(t *testing.T) (dir, app string) {
	dir = t.TempDir()
	app = filepath.Join(dir, "app")
	harness.WriteFile(t, app+".c", []byte(reportSource))
	harness.Must(t, "gcc", "-O2", harness.KeepRelocations, "-o", app, app+".c")
	return dir, app
}

// reportTab is a report in the browser.
type reportTab struct {
	t *testing.T
	*browser.Browser
}

// openReport waits for the table. When the test ends, the page must have loaded nothing and raised no error.
func openReport(t *testing.T, b *browser.Browser, path string) reportTab {
	b.Open(t, path)
	browser.Eval[any](t, b, "ready")
	t.Cleanup(func() {
		if !slices.Equal(b.Requests, []string{"file://" + path}) || b.Problems != nil {
			t.Errorf("requests %q, problems %q", b.Requests, b.Problems)
		}
	})
	return reportTab{t, b}
}

func openPage(t *testing.T, b *browser.Browser, page *report.Page) reportTab {
	var html bytes.Buffer
	if err := page.Write(&html); err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "report.html")
	harness.WriteFile(t, path, html.Bytes())
	return openReport(t, b, path)
}

const (
	nameCells  = "#rows td.name"
	firstName  = "#rows tr:first-child td.name"
	nameColumn = "#headings th:nth-child(1)"
	sizeColumn = "#headings th:nth-child(3)"
)

func (r reportTab) texts(selector string) []string {
	r.t.Helper()
	return browser.Eval[[]string](r.t, r.Browser, "[...document.querySelectorAll(`"+selector+"`)].map(e => e.textContent)")
}

func (r reportTab) expect(selector string, want ...string) {
	r.t.Helper()
	if got := r.texts(selector); !slices.Equal(got, want) {
		r.t.Errorf("%s: got %q, want %q", selector, got, want)
	}
}

func (r reportTab) numbers(selector string) (numbers []int64) {
	r.t.Helper()
	for _, text := range r.texts(selector) {
		n, err := strconv.ParseInt(strings.NewReplacer(",", "", "−", "-").Replace(text), 10, 64)
		if err != nil {
			r.t.Fatal(err)
		}
		numbers = append(numbers, n)
	}
	return numbers
}

func (r reportTab) click(selector string) { r.Click(r.t, selector, 0.5, 0.5) }
func (r reportTab) search(text string)    { r.Type(r.t, "#search", text) }

func TestReportInBrowser(t *testing.T) {
	t.Parallel()
	b := browser.Start(t)
	dir, app := buildForReport(t)
	path := filepath.Join(dir, "report.html")

	t.Run("trained", func(t *testing.T) {
		stats := gobolt.Optimize(t, app, app+".opt", "--train", "{}", "--skip-funcs", "skipped", "--report", path)
		r := openReport(t, b, path)
		for i, want := range []rewrite.Change{stats.Profile.HotBytes, stats.Profile.HotPages, stats.Profile.TakenBranches} {
			card := fmt.Sprintf(".card:nth-child(%d) ", i+1)
			if got := r.numbers("#figures " + card + "i + span"); !slices.Equal(got, []int64{int64(want.Before), int64(want.After)}) {
				t.Errorf("figure %d is %d, but --stats has %d", i, got, want)
			}
			sum := int64(want.Before)
			for _, change := range r.numbers("#gains " + card + "span + span") {
				sum += change
			}
			if sum != int64(want.After) {
				t.Errorf("the causes of figure %d lead to %d, not %d", i, sum, want.After)
			}
		}
		r.expect("#count", fmt.Sprintf("1–%d of %[1]d", stats.Functions.Total))
		r.expect(firstName, "busy")
		r.expect("#gains .card:last-child h4 + p .name", "busy")
		r.expect("#rows tr:first-child .address",
			fmt.Sprintf("%x", harness.ReadELF(t, app).Symbol(t, "busy").Value), fmt.Sprintf("%x", harness.ReadELF(t, app+".opt").Symbol(t, "busy").Value))

		r.expect(".held:nth-of-type(1) h3", "pinned it was asked to be skipped")
		r.expect(".held:nth-of-type(1) code", "--skip-funcs")
		r.click(".held .name")
		r.expect(nameCells, "skipped")
		r.click(firstName)
		r.expect(".details code", "skipped", "--skip-funcs")
		for _, text := range []string{"SHAPE::area", "_ZN5shape"} {
			r.search(text)
			r.expect(nameCells, "shape::area<int>")
		}

		for _, side := range []string{"before", "after"} {
			// The hottest cell is the greenest, and a click on it finds its function.
			at := browser.Eval[[2]float64](t, b, `(({width, height}, data = `+side+`.getContext("2d").getImageData(0, 0, width, height).data) => {
				let best = 0;
				for (let i = 0; i < width * height; i++) if (data[4 * i + 1] > data[4 * best + 1]) best = i;
				return [(best % width + 4) / width, (Math.floor(best / width) + 4) / height];
			})(`+side+`)`)
			r.search("no such name")
			r.expect("#count", "No function matches")
			r.Click(t, "#"+side, at[0], at[1])
			r.expect(nameCells, "busy")
		}
	})

	t.Run("shuffled", func(t *testing.T) {
		gobolt.Shuffle(t, app, app+".opt", 1, "--skip-funcs", "never_runs", "--report", path)
		r := openReport(t, b, path)
		r.expect("#figures, #gains")
		if held := r.texts(".held .name"); !slices.Contains(held, "never_runs") {
			t.Errorf("held back: %q", held)
		}
	})

	t.Run("hostile names", func(t *testing.T) {
		names := []string{`</script><script>injected = 1</script>`, `<img src=x onerror="injected = 1">`, `"><iframe src=x>`, `' autofocus onfocus='injected = 1`,
			"<!--<script>", "</title></style>&lt;", "{{.Data}}${injected = 1}`", "__proto__", "constructor", `(.*[\`, "größe", strings.Repeat("long", 5000)}
		shown := append(slices.Clone(names), `a\nb\x00\x1b\xff\u202e\u2028`)
		names = append(names, "a\nb\x00\x1b\xff\u202e\u2028")
		all := strings.Join(names, "")
		page := &report.Page{Input: all, Output: all, Warnings: names, Profile: &report.Profile{Matched: 1}}
		for _, name := range names {
			page.Functions = append(page.Functions, report.Function{Symbol: name, Treatment: program.Pinned, Reason: reason.NamedBySection(name), Heat: 0.01, TakenBefore: 1})
		}
		r := openPage(t, b, page)
		for _, selector := range []string{nameCells, ".held .name", "body > .warning"} {
			r.expect(selector, shown...)
		}
		r.expect("title", strings.Join(shown, "")+" · gobolt report")
		for i, name := range shown {
			r.click(fmt.Sprintf(".held:nth-of-type(%d) .name", i+1))
			r.click(firstName)
			r.expect(".details p:first-child code", name)
		}
		r.expect("img, iframe, [onerror], [onfocus], script:not(#data, #data + script)")
		if !browser.Eval[bool](t, b, `typeof injected == "undefined" && document.documentElement.scrollWidth <= innerWidth`) {
			t.Error("a name ran as code, or made the page wider")
		}
	})

	t.Run("150000 functions", func(t *testing.T) {
		const count = 150_000
		page := &report.Page{Functions: make([]report.Function, count)}
		for i := range page.Functions {
			// The sizes are 1 to count in another order. No float64 can tell these addresses apart.
			page.Functions[i] = report.Function{Symbol: fmt.Sprintf("f%06d", i), Size: uint64(i*7%count + 1), From: 0xffffffff81000000 + report.Address(i)}
		}
		page.Functions[77].Treatment = program.Rigid
		r := openPage(t, b, page)
		r.expect("#count", "1–50 of 150,000")
		const firstSizes = "#rows tr:nth-child(-n+2) td:nth-child(3)"
		r.expect(firstSizes, "150,000", "149,999")
		r.click(sizeColumn)
		r.expect(firstSizes, "1", "2")
		r.click("#next")
		r.expect(firstSizes, "51", "52")
		r.click(nameColumn)
		r.click(nameColumn)
		r.expect(firstName, "f149999")
		r.search("f1234")
		r.expect("#count", "1–50 of 100")
		r.expect(firstName, "f123499")
		r.search("f0000 0xffffffff8100001f")
		r.expect(nameCells, "f000031")
		r.search("f0")
		if elements := browser.Eval[int](t, b, `document.querySelectorAll("*").length`); elements > 1000 {
			t.Errorf("the document has %d elements", elements)
		}
		r.Type(t, "#search", " ")
		browser.Eval[any](t, b, `filter.value = "rigid"; filter.dispatchEvent(new Event("change"))`)
		r.expect(nameCells, "f000077")
	})
}

func TestReportFile(t *testing.T) {
	t.Parallel()
	dir, app := buildForReport(t)
	in := func(name string) string { return filepath.Join(dir, name) }
	harness.WriteFile(t, in("profile"), []byte("1 main 0 1 busy 0 0 5\n"))
	harness.WriteFile(t, in("foreign"), []byte("1 other 0 1 unknown 0 0 5\n"))
	if err := os.Symlink("app", in("link")); err != nil {
		t.Fatal(err)
	}
	gobolt.Must(t, "optimize", app, "-o", in("plain"), "--data", in("profile"))
	for _, threads := range []string{"1", "3"} {
		gobolt.Must(t, "optimize", app, "-o", in("out"), "--data", in("profile"), "--threads", threads, "--report", in("report"+threads))
	}
	for a, b := range map[string]string{"plain": "out", "report1": "report3"} {
		if !bytes.Equal(harness.ReadFile(t, in(a)), harness.ReadFile(t, in(b))) {
			t.Errorf("%s and %s differ", a, b)
		}
	}

	harness.WriteFile(t, in("out"), []byte("the old output"))
	snapshot := func() string { return harness.Must(t, "sh", "-c", `cd "$0" && sha256sum $(ls -A)`, dir).Stdout }
	before := snapshot()
	for _, c := range []struct {
		report, flag, value string
		exit                int
	}{
		{app, "--data", in("profile"), 2},
		{in("link"), "--data", in("profile"), 2},
		{in("out"), "--data", in("profile"), 2},
		{in("profile"), "--data", in("profile"), 2},
		{in("stats"), "--data", in("profile"), 2},
		{"-", "--data", in("profile"), 2},
		{in("report1"), "--data", in("foreign"), 1},
		{"/dev/full", "--data", in("profile"), 1},
		{in("missing/report"), "--train", "{}; touch " + in("trained"), 1},
	} {
		got := gobolt.Try(t, "optimize", app, "-o", in("out"), "--stats", in("stats"), "--report", c.report, c.flag, c.value)
		if changed := snapshot() != before; got.Exit != c.exit || changed {
			t.Fatalf("%+v: %v; files changed: %v", c, got, changed)
		}
	}
	for _, name := range []string{"link", "out", "profile"} {
		_, err := rewrite.Optimize(t.Context(), rewrite.Options{Input: app, Output: in("out"), Profiles: []string{in("profile")}, Report: in(name)})
		if err == nil || snapshot() != before {
			t.Fatalf("the API wrote a report over %s: %v", name, err)
		}
	}
}
