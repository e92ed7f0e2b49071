package display

import (
	"strings"
	"testing"
)

func TestPrintable(t *testing.T) {
	got := Printable("é \"a\\b\"\t\x7f\xff\u009b\u202e")
	if want := `é "a\b"\t\x7f\xff\u009b\u202e`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestGrouped(t *testing.T) {
	for n, want := range map[uint64]string{0: "0", 999: "999", 1000: "1,000", 1<<64 - 1: "18,446,744,073,709,551,615"} {
		if got := Grouped(n); got != want {
			t.Errorf("%d: got %s, want %s", n, got, want)
		}
	}
}

func TestDemangledSurvivesDeepNesting(t *testing.T) {
	pointers := func(depth int) string { return "_Z1f" + strings.Repeat("P", depth) + "i" }
	if got, want := Demangled(pointers(2)+"@PLT"), "f(int**)@PLT"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if deep := pointers(5_000_000); Demangled(deep) != deep {
		t.Error("a name that is too long to parse has changed")
	}
}
