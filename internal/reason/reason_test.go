package reason

import (
	"os"
	"regexp"
	"testing"
)

func TestEveryCodeHasOneSentenceAndACure(t *testing.T) {
	source, err := os.ReadFile("codes.go")
	if err != nil {
		t.Fatal(err)
	}
	codes := regexp.MustCompile(`Reason = "(.*)"`).FindAllSubmatch(source, -1)
	sentences := map[string]bool{}
	for _, code := range codes {
		r := Reason(code[1])
		if r.String() == "" || r.Cure() == "" || sentences[r.String()] {
			t.Errorf("%s has the sentence %q and the cure %q", code[1], r, r.Cure())
		}
		sentences[r.String()] = true
	}
	listed := 0
	for _, g := range table {
		listed += len(g.sentences)
	}
	if listed != len(codes) {
		t.Errorf("the table has %d reasons, and there are %d codes", listed, len(codes))
	}
}

func TestASectionsNameIsOnlyInTheSentence(t *testing.T) {
	r := NamedBySection("odd:%s")
	if r.Code() != "named-by-section" || r.String() != "section odd:%s names it" || r.Cure() == "" {
		t.Errorf("got the code %q, the sentence %q and the cure %q", r.Code(), r, r.Cure())
	}
}
