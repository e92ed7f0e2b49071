package coverage

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

func TestLcovAndCoberturaAgree(t *testing.T) {
	t.Parallel()
	dir := buildLeaving(t, "g++", "-g")
	table := coverIn(t, dir, leavingStatus, "app", "--run", "{}", "-o", "app.info").Stdout
	coverIn(t, dir, leavingStatus, "app", "--run", "{}", "-o", "app.xml")
	total := regexp.MustCompile(`(\d+)/(\d+) .* (\d+)/(\d+) .* (\d+)/(\d+) +total\n`).FindStringSubmatch(table)
	if total == nil {
		t.Fatalf("no total in:\n%s", table)
	}
	summary := runIn(t, dir, 0, "lcov", "--rc", "lcov_branch_coverage=1", "--summary", "app.info")
	for i, unit := range []string{"functions", "lines", "branches"} {
		wantMatch(t, summary.Stdout+summary.Stderr, fmt.Sprintf(`\(%s of %s %s\)`, total[1+2*i], total[2+2*i], unit))
	}
	if out := runIn(t, dir, 0, "genhtml", "--branch-coverage", "app.info", "-o", "pages"); out.Stderr != "" {
		t.Errorf("genhtml says: %s", out.Stderr)
	}
	for query, want := range map[string]string{
		"count(/coverage/packages/package/classes/class/methods/method[lines/line/@hits>0])": total[1],
		"count(//class/lines/line[@hits>0])":                                                 total[3],
		"string(/coverage/@lines-valid)":                                                     total[4],
		"string(/coverage/@branches-covered)":                                                total[5],
	} {
		if got := xpath(t, dir, "app.xml", query); got != want {
			t.Errorf("%s is %s, want %s", query, got, want)
		}
	}
}

func xpath(t *testing.T, dir, file, query string) string {
	t.Helper()
	return strings.TrimSpace(runIn(t, dir, 0, "xmllint", "--nonet", "--xpath", query, file).Stdout)
}

func TestNamesStayText(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	const source = `#line 1 "a,\"<b>&\nDA:9,9\n\377\033.c"` + "\nint odd(void) { return 0; }\nint main(void) { return odd(); }\n"
	harness.WriteFile(t, filepath.Join(dir, "odd.c"), []byte(source))
	runIn(t, dir, 0, "gcc", "-g", "odd.c", "-o", "app")
	runIn(t, dir, 0, "objcopy", "--redefine-sym", "odd=f,\"<\nend_of_record\n\xff", "app")
	for _, name := range []string{"app.info", "app.xml"} {
		out := coverIn(t, dir, 0, "app", "--run", "{}", "-o", name)
		if strings.ContainsRune(out.Stdout, '\033') || !utf8.ValidString(out.Stdout) {
			t.Errorf("the table is not plain text: %q", out.Stdout)
		}
	}
	summary := runIn(t, dir, 0, "lcov", "--summary", "app.info")
	wantMatch(t, summary.Stdout+summary.Stderr, `(?s)2 of 2 lines.*2 of 2 functions`)
	wantMatch(t, xpath(t, dir, "app.xml", "string(//class/@filename)"), `^a,"<b>&\\nDA:9,9\\n\\xff\\x1b\.c$`)
	wantMatch(t, xpath(t, dir, "app.xml", "string(//method/@name)"), `^f,"<\\nend_of_record\\n\\xff$`)
}
