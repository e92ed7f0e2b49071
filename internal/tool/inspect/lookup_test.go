package inspect

import (
	"strings"
	"testing"
)

func TestLookUpSurvivesDeepNesting(t *testing.T) {
	deep := "_Z1f" + strings.Repeat("P", 5_000_000) + "i"
	candidates := []candidate{{names: []string{deep}}, {names: []string{"_Z1gPi"}}}
	for name, want := range map[string]int{deep: 0, "g(int *)": 1, "g": 1} {
		if got, err := lookUp(candidates, name); got != want || err != nil {
			t.Errorf("%.20q selects %d, and not %d: %v", name, got, want, err)
		}
	}
	if _, err := lookUp(candidates, "absent"); err == nil {
		t.Error("a name that no function has was found")
	}
}
