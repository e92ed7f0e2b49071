package export

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/format/display"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/tool/coverage"
)

// callgrindMark opens a file in the format.
const callgrindMark = "# callgrind format\n"

// unknownFile is callgrind's name for the source of code without debug information.
const unknownFile = "???"

// IsCallgrind tells a callgrind file by its first bytes.
func IsCallgrind(head []byte) bool { return bytes.HasPrefix(head, []byte(callgrindMark)) }

// WriteCallgrind writes costs by instruction and line, calls and jumps.
func WriteCallgrind(out io.Writer, binaries []*coverage.Binary) error {
	unit, err := unitOf(binaries)
	if err != nil {
		return err
	}
	var graphs []*graph
	var paths []string
	var total uint64
	for _, b := range binaries {
		warnOfUncounted(b)
		g := newGraph(b)
		graphs = append(graphs, g)
		paths = append(paths, display.Printable(b.Path))
		total += g.total
	}
	w := &callgrindWriter{Writer: bufio.NewWriter(out), objects: nameTable{}, files: nameTable{}, functions: nameTable{}}
	fmt.Fprintf(w, "%sversion: 1\ncreator: gobolt\ncmd: %s\n", callgrindMark, strings.Join(paths, " "))
	fmt.Fprintf(w, "desc: Cost: %s\n", unit.about)
	if unit.hasCalls {
		fmt.Fprintln(w, "desc: Calls: their numbers are counted, and their costs estimated")
	}
	fmt.Fprintln(w, "positions: instr line")
	fmt.Fprintf(w, "event: %s : %s\nevents: %[1]s\nsummary: %[3]d\n", unit.callgrind, unit.about, total)
	for _, g := range graphs {
		w.writeGraph(g)
	}
	fmt.Fprintf(w, "\ntotals: %d\n", total)
	return w.Flush()
}

// nameTable numbers names. Behind its number, a name may start with anything.
type nameTable map[string]int

// spell gives a name in full the first time, and then by its number.
func (t nameTable) spell(name string) string {
	if id, known := t[name]; known {
		return fmt.Sprintf("(%d)", id)
	}
	t[name] = len(t) + 1
	text := display.Printable(name)
	if strings.TrimSpace(text) == "" {
		text = strconv.Quote(name) // a reader would see no name
	}
	return fmt.Sprintf("(%d) %s", t[name], text)
}

type callgrindWriter struct {
	*bufio.Writer
	objects, files, functions nameTable

	*graph
	estimates *estimator
	names     map[*node]string
	// file is the source file that lines now refer to.
	file string
}

func (w *callgrindWriter) writeGraph(g *graph) {
	w.graph = g
	w.estimates = estimate(g)
	w.nameFunctions()
	fmt.Fprintf(w, "\nob=%s\n", w.objects.spell(absolutePath(g.Binary)))
	for _, n := range g.nodes {
		w.startFunction(w.fileOf(n), w.names[n])
		for i := range g.costs(n) {
			w.switchFile(i.File)
			fmt.Fprintf(w, "%#x %d %d\n", uint64(i.Start), i.Line, i.Count)
		}
		for _, c := range n.out {
			w.writeCall(c)
		}
		w.writeJumps(n)
	}
	// Readers take a function's inclusive cost from the calls to it, so all entries need a caller.
	if slices.ContainsFunc(g.nodes, func(n *node) bool { return n.unseen > 0 }) {
		w.startFunction(unknownFile, outside)
	}
	for _, n := range g.nodes {
		if n.unseen > 0 {
			w.writeCall(&call{callee: n, count: n.unseen})
		}
	}
}

// nameFunctions tells namesakes of one file apart, which readers would sum.
func (w *callgrindWriter) nameFunctions() {
	w.names = make(map[*node]string, len(w.nodes))
	taken := map[[2]string]bool{}
	for _, n := range w.nodes {
		name := display.Demangled(n.Name)
		key := [2]string{w.fileOf(n), name}
		if taken[key] {
			name += "@" + n.Address.String()
		}
		taken[key] = true
		w.names[n] = name
	}
}

func (w *callgrindWriter) fileOf(n *node) string {
	return cmp.Or(w.Start(n.Function).File, unknownFile)
}

func (w *callgrindWriter) startFunction(file, name string) {
	w.file = file
	fmt.Fprintf(w, "\nfl=%s\nfn=%s\n", w.files.spell(file), w.functions.spell(name))
}

// switchFile goes to the file of inlined code, or back.
func (w *callgrindWriter) switchFile(file string) {
	if file != "" && file != w.file {
		w.file = file
		fmt.Fprintf(w, "fi=%s\n", w.files.spell(file))
	}
}

func (w *callgrindWriter) writeCall(c *call) {
	site := w.PositionAt(c.at)
	w.switchFile(site.File)
	if c.callee == nil {
		fmt.Fprintf(w, "cob=%s\ncfi=%s\n", w.objects.spell(unknownFile), w.files.spell(unknownFile))
		fmt.Fprintf(w, "cfn=%s\ncalls=%d 0 0\n", w.functions.spell(display.Demangled(c.name)), c.count)
	} else {
		fmt.Fprintf(w, "cfi=%s\ncfn=%s\n", w.files.spell(w.fileOf(c.callee)), w.functions.spell(w.names[c.callee]))
		fmt.Fprintf(w, "calls=%d %#x %d\n", c.count, uint64(c.callee.Address), w.Start(c.callee.Function).Line)
	}
	fmt.Fprintf(w, "%#x %d %d\n", uint64(c.at), site.Line, w.estimates.costOf(c))
}

// writeJumps writes those that stay in the function. The others are calls.
func (w *callgrindWriter) writeJumps(n *node) {
	for _, b := range n.Branches {
		if b.Taken > 0 && w.FunctionAt(b.Target) == n.Function {
			w.writeJump(fmt.Sprintf("jcnd=%d/%d", b.Taken, b.Taken+b.NotTaken), b.At, b.Target)
		}
	}
	for _, t := range n.Transfers {
		if !t.IsCall() && t.Flow != isa.Branch && w.FunctionAt(t.To) == n.Function {
			w.writeJump(fmt.Sprintf("jump=%d", t.Count), t.From, t.To)
		}
	}
}

func (w *callgrindWriter) writeJump(counts string, from, to addr.In) {
	source, target := w.PositionAt(from), w.PositionAt(to)
	w.switchFile(source.File)
	if target.File != "" && target.File != w.file {
		fmt.Fprintf(w, "jfi=%s\n", w.files.spell(target.File))
	}
	fmt.Fprintf(w, "%s %#x %d\n%#x %d\n", counts, uint64(to), target.Line, uint64(from), source.Line)
}
