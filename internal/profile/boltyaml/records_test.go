package boltyaml

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/load"
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/profile"
	"github.com/gobolt/gobolt/internal/profile/fdata"
	"github.com/gobolt/gobolt/internal/program"
)

// source has a line for each block of f, with the offsets. Two blocks of far lie 64 KiB apart.
const source = `
	.globl f, g, far
	.type f, @function; .type g, @function; .type far, @function
f:	test %edi, %edi; je 2f        # 0, 2
	nop                           # 4
1:	call g; dec %edi; jne 1b      # 5, a, c
	call *%rsi; jne 2f; jmp 1b    # e, 10, 12
2:	ret                           # 14
	.size f, .-f
g:	ret
	.size g, .-g
far:	{disp32} je 1f; nop; ret
	.fill 0xfffe, 1, 0xf8
1:	ret
	.size far, .-far
`

// branches is a profile of source, in the order in which it is written.
const branches = `0 [unknown] 0 1 f 0 0 10
0 [unknown] 0 1 far 0 0 3
1 f 2 1 f 4 0 7
1 f 2 1 f 14 1 3
1 f 4 1 f 5 0 7
1 f 5 1 g 0 0 30
1 f c 1 f 5 2 21
1 f c 1 f e 0 9
1 f e 0 [unknown] 0 0 4
1 f e 1 g 0 0 5
1 f 10 1 f 12 0 2
1 f 10 1 f 14 0 7
1 f 12 1 f 5 0 2
1 far 0 1 far 6 0 1
1 far 0 1 far 10006 0 2
`

type fixture struct {
	pool parallel.Pool
	*program.Program
}

func newFixture(t *testing.T) fixture {
	path, pool := filepath.Join(t.TempDir(), "prog"), parallel.NewPool(t.Context(), 1)
	gcc := exec.Command("gcc", "-x", "assembler", "-", "-nostdlib", "-static", "-Wl,--emit-relocs,-e,f", "-o", path)
	gcc.Stdin = strings.NewReader(source)
	if out, err := gcc.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	in, err := load.Open(path, load.DebugSearch{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { in.Close() })
	loaded, err := load.Program(pool, in.File, load.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return fixture{pool, loaded.Program}
}

func (x fixture) document(t *testing.T, text string) *Document {
	prof := new(profile.Profile)
	if err := fdata.Read(prof, strings.NewReader(text), "p", 0); err != nil {
		t.Fatal(err)
	}
	d, err := FromRecords(x.pool, x.Program, prof, "p")
	if err != nil {
		t.Fatal(err)
	}
	return d
}

// fdata returns a document's records, followed by its warnings.
func (x fixture) fdata(t *testing.T, d *Document) string {
	var out strings.Builder
	prof, err := d.Records(x.pool, x.Program)
	if err == nil {
		err = fdata.Write(&out, prof)
	}
	if err != nil {
		t.Fatal(err)
	}
	return out.String() + strings.Join(prof.Warnings, "\n")
}

// renumber changes the numbers of all blocks, as another cut or order would.
func renumber(d *Document, to func(blockNumber) blockNumber) {
	for _, f := range d.functions {
		for i := range f.blocks {
			b := &f.blocks[i]
			b.number = to(b.number)
			for j := range b.successors {
				b.successors[j].number = to(b.successors[j].number)
			}
		}
	}
}

func TestBlocksAreFound(t *testing.T) {
	x := newFixture(t)
	for name, change := range map[string]func(*Document){
		"as written": func(*Document) {},
		"by number alone": func(d *Document) {
			for _, f := range d.functions {
				for i := range f.blocks {
					f.blocks[i].hash = 0
				}
			}
		},
		"by offset alone": func(d *Document) { renumber(d, func(n blockNumber) blockNumber { return 2 * n }) },
		"in another order": func(d *Document) {
			d.depthFirst = true
			renumber(d, func(n blockNumber) blockNumber { return (9 - n) % 9 })
		},
	} {
		d := x.document(t, branches)
		change(d)
		if x.fdata(t, d) != branches {
			t.Errorf("%s: got\n%s", name, x.fdata(t, d))
		}
	}
}

func TestSamplesAreScaledBack(t *testing.T) {
	x := newFixture(t)
	for events, want := range map[string]string{"cpu-clock:": "6", "cycles:u:": "18", "branches:": "12"} {
		d := x.document(t, "no_lbr\n1 f 5 2\n1 f a 4\n")
		d.events = events
		if x.fdata(t, d) != "no_lbr\n1 f 5 "+want+"\n" {
			t.Errorf("%s: got %q, want %s samples", events, x.fdata(t, d), want)
		}
	}
}

func TestChangedAndMissingFunctions(t *testing.T) {
	x := newFixture(t)
	d := x.document(t, branches)
	d.functions[0].blocks[1].hash--
	d.functions[2].name = "\x1b[0m"
	const want = `0 [unknown] 0 1 f 0 0 10
1 f 5 1 g 0 0 35
p: the program has no function of this name: "\x1b[0m", with 5.61% of the counts
p: the blocks do not fit this build, so only entries and calls are kept: "f", with 61.7% of the counts`
	if got := x.fdata(t, d); got != want {
		t.Errorf("got\n%s", got)
	}
}

// Whatever a file says of the blocks, each record lies in the function that it names.
func TestAnyDocumentGivesRecordsInBounds(t *testing.T) {
	x := newFixture(t)
	sizes := map[string]addr.In{"[unknown]": 1, "f": 0x15, "g": 1, "far": 0x10007}
	rapid.Check(t, func(t *rapid.T) {
		d := drawDocument(t)
		for i := range d.functions {
			f := &d.functions[i]
			f.name = rapid.SampledFrom([]string{"f", "g", "far"}).Draw(t, "name")
			f.blockCount = f.blockCount % 7
			for j := range f.blocks {
				f.blocks[j].hash %= 0x18
			}
		}
		prof, err := d.Records(x.pool, x.Program)
		if err != nil {
			t.Fatal(err)
		}
		var places []addr.In
		for _, b := range prof.Branches {
			places = append(places, b.From, b.To)
		}
		for _, s := range prof.Samples {
			places = append(places, s.At)
		}
		for _, a := range places {
			id, offset := prof.Locate(a)
			if name := prof.Symbol(id).Name; offset >= sizes[name] {
				t.Fatalf("a record names %s+%x", name, offset)
			}
		}
	})
}
