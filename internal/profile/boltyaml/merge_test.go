package boltyaml

import (
	"reflect"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/internal/profile"
)

func TestAdd(t *testing.T) {
	got, other, want := example(), example(), example()
	got.functions, got.events, other.events = got.functions[1:], "a,b", "c,a"
	other.functions[1].blocks = append([]block{{number: 1, entries: 7}}, other.functions[1].blocks...)
	other.functions[1].blocks[1].successors[1] = successor{1, taken{count: profile.MaxCount}}
	other.functions[1].entries = profile.MaxCount

	want.events, want.functions[1].entries, want.functions[1].external = "a,b,c", profile.MaxCount, 2
	want.functions[1].blocks = []block{{number: 1, entries: 7}, {
		number: 2, instructions: 12, hash: 0x10020,
		calls:      []call{{5, 1, 1, taken{38, 6}}},
		successors: []successor{{2, taken{count: 36}}, {0, taken{count: 1}}, {1, taken{count: profile.MaxCount}}},
	}}
	if err := got.Add(other); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v and\n%swant\n%s", err, textOf(got), textOf(want))
	}
}

func TestAddRefusesOtherBuilds(t *testing.T) {
	for want, change := range map[string]func(*Document){
		"samples and the other branches": func(d *Document) { d.sampled = true },
		"dfs-order":                      func(d *Document) { d.depthFirst = false },
		`the fid of "main"`:              func(d *Document) { d.functions[1].id++ },
		`the fid of "other"`:             func(d *Document) { d.functions[1].name = "other" },
		`the blocks of "main"`:           func(d *Document) { d.functions[1].hash++ },
	} {
		d, other := example(), example()
		change(other)
		if err := d.Add(other); err == nil || !strings.Contains(err.Error(), want) || !reflect.DeepEqual(d, example()) {
			t.Errorf("got %v, want %q and no change", err, want)
		}
	}
}
