package docs

import (
	"os"
	"regexp"
	"slices"
	"testing"
)

func TestThePageListsEveryReasonCode(t *testing.T) {
	declared := captures(t, "../internal/reason/codes.go", `Reason = "(.*)"`)
	listed := captures(t, "json.md", "(?m)^\\| `([a-z][a-z-]*)` \\| [a-z]")
	if len(declared) == 0 {
		t.Fatal("found no codes")
	}
	for _, code := range slices.Concat(declared, listed) {
		inCode, onPage := slices.Contains(declared, code), slices.Contains(listed, code)
		if inCode != onPage {
			t.Errorf("%s is in the code: %t, and on the page: %t", code, inCode, onPage)
		}
	}
}

// captures returns the first group of each match in a file.
func captures(t *testing.T, file, pattern string) []string {
	data, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	var found []string
	for _, match := range regexp.MustCompile(pattern).FindAllSubmatch(data, -1) {
		found = append(found, string(match[1]))
	}
	return found
}
