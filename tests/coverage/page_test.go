package coverage

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/gobolt/gobolt/tests/internal/browser"
	"github.com/gobolt/gobolt/tests/internal/harness"
)

const pagedSource = `int skipped(void) {
  return 3; }
int unused(void) { return 4; }
int main(int argc, char **argv) {
  int sum = skipped(); // </script><b id=injected>
  for (int i = 0; i < 1200; i++)
    sum += i;
  return argc > 1 ? unused() : 0;
}`

// listingOf opens the row that a search finds first, and returns its listing with the class of each line.
func listingOf(t *testing.T, b *browser.Browser, page, search string) string {
	t.Helper()
	b.Open(t, page)
	b.Type(t, "#search", search)
	b.Click(t, "#tables a", 0.5, 0.5)
	return browser.Eval[string](t, b, `new Promise(done => {
		const look = () => document.getElementById("unit").hidden ? setTimeout(look, 20) : done(document.getElementById("notes").innerText + "\n" +
			[...document.getElementById("listing").children].map(row => [row.className, ...[...row.children].map(cell => cell.textContent)].join("|")).join("\n"));
		look();
	})`)
}

func TestPageShowsSourceOrDisassembly(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	source := filepath.Join(dir, "<i id=injected>.c")
	harness.WriteFile(t, source, []byte(pagedSource))
	harness.Must(t, "gcc", "-g", source, "-o", filepath.Join(dir, "app"))
	harness.Must(t, "gcc", source, "-o", filepath.Join(dir, "bare"))
	pageOf := func(program, name string) string {
		coverIn(t, dir, 0, program, "--run", "{}", "--skip-funcs", "skipped", "--html", name)
		return filepath.Join(dir, name)
	}
	b := browser.Start(t)

	listing := listingOf(t, b, pageOf("app", "source.html"), "injected")
	for _, want := range []string{`skipped could not be counted`, `unknown\|2\|\?\|\|  return 3`, `missed\|3\|0\|\|int unused`,
		`ran\|5\|1\|\|.*</script><b id=injected>`, `ran\|6\|1,201\|2/2\|`, `ran\|7\|1,200\|\|    sum`, `partly\|8\|1\|1/2\|`} {
		wantMatch(t, listing, want)
	}
	wantMatch(t, browser.Eval[string](t, b, `document.getElementById("totals").innerText`), `(?s)Functions.*66\.6%.*2 of 3.*7 of 8; 1 unknown.*Branches.*3 of 4`)
	if browser.Eval[bool](t, b, `document.getElementById("injected") !== null`) {
		t.Error("a name or a line of the source became an element")
	}

	os.Remove(source)
	wantMatch(t, listingOf(t, b, pageOf("app", "lost.html"), "injected"), `(?s)source was not found.*heading\|\|\|\|main.*position.*\.c:7\n.*ran\|[0-9a-f]+\|1,200\|\|add`)
	wantMatch(t, listingOf(t, b, pageOf("bare", "bare.html"), "unused"), `missed\|[0-9a-f]+\|0\|\|push`)
}
