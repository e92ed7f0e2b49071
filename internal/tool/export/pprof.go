package export

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/hex"
	"fmt"
	"io"
	"math"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/srcline"
	"github.com/gobolt/gobolt/internal/format/display"
	"github.com/gobolt/gobolt/internal/tool/coverage"
	pprof "github.com/google/pprof/profile"
)

// Counts of edges give no stacks. So a stack here is a line and one caller, and
// the cost of each line is divided among the function's callers by their numbers
// of calls. Flat costs stay exact. The numbers of calls are a second, exact value.

// minCallerShare is the part of a file's cost below which a caller gets no share of its own.
// It bounds the number of stacks, which is that of lines times callers.
const minCallerShare = 1e-5

// IsPprof tells a profile by its first bytes: a gzip stream that opens with a type of sample.
func IsPprof(head []byte) bool {
	stream, err := gzip.NewReader(bytes.NewReader(head))
	if err != nil {
		return false
	}
	const sampleTypeField, typeField = 1<<3 | 2, 1 << 3
	var start [3]byte
	_, err = io.ReadFull(stream, start[:])
	return err == nil && start[0] == sampleTypeField && start[2] == typeField
}

// WritePprof writes costs by line, with inlined frames and callers.
func WritePprof(out io.Writer, binaries []*coverage.Binary) error {
	unit, err := unitOf(binaries)
	if err != nil {
		return err
	}
	p := &pprof.Profile{SampleType: []*pprof.ValueType{{Type: unit.pprof, Unit: "count"}}, DefaultSampleType: unit.pprof}
	if unit.hasCalls {
		p.SampleType = append(p.SampleType, &pprof.ValueType{Type: "calls", Unit: "count"})
		p.Comments = []string{"Stacks have one caller: cum is a function's own cost and its share, by calls, of its direct callees' own."}
	}
	w := &pprofWriter{Profile: p, functions: map[[2]string]*pprof.Function{}}
	for i, bias := range loadBiases(binaries) {
		if err := w.addFile(binaries[i], bias); err != nil {
			return err
		}
	}
	return p.Write(out)
}

type pprofWriter struct {
	*pprof.Profile
	functions map[[2]string]*pprof.Function // by name and file

	// The rest is of the file at hand.
	graph     *graph
	bias      addr.In
	inlines   *srcline.Inlines
	locations map[place]*pprof.Location
}

// place is the instructions that pprof need not tell apart.
type place struct {
	function *coverage.Function
	inlined  *srcline.Inlined
	coverage.Position
}

func (w *pprofWriter) addFile(b *coverage.Binary, bias addr.In) error {
	inlines, err := b.Inlines()
	if err != nil {
		return err
	}
	warnOfUncounted(b)
	w.graph, w.bias, w.inlines = newGraph(b), bias, inlines
	w.locations = map[place]*pprof.Location{}
	if w.graph.total > math.MaxInt64 {
		return fmt.Errorf("%s: the counts are too large for pprof; choose another format", b.Path)
	}
	loaded := loadedRange(b)
	buildID, _ := b.Program.File.BuildID()
	// With all four set, pprof does not look for the file to name addresses again.
	w.Mapping = append(w.Mapping, &pprof.Mapping{
		ID: uint64(len(w.Mapping) + 1), Start: uint64(loaded.Start + bias), Limit: uint64(loaded.End + bias),
		File: display.Printable(absolutePath(b)), BuildID: hex.EncodeToString(buildID.Desc),
		HasFunctions: true, HasFilenames: true, HasLineNumbers: true, HasInlineFrames: true,
	})
	imports := map[string]*pprof.Location{}
	for _, n := range w.graph.nodes {
		w.addCosts(n)
		if n.unseen > 0 {
			w.addCalls(n.unseen, w.entryOf(n))
		}
		for _, c := range n.out {
			if c.callee != nil {
				w.addCalls(c.count, w.entryOf(c.callee), w.locationAt(n, c.at))
				continue
			}
			if imports[c.name] == nil {
				imports[c.name] = &pprof.Location{Line: []pprof.Line{w.line(c.name, coverage.Position{})}}
				w.addLocation(imports[c.name])
			}
			w.addCalls(c.count, imports[c.name], w.locationAt(n, c.at))
		}
	}
	return nil
}

func (w *pprofWriter) addCalls(count uint64, stack ...*pprof.Location) {
	if len(w.SampleType) > 1 {
		w.Sample = append(w.Sample, &pprof.Sample{Location: stack, Value: []int64{0, int64(min(count, math.MaxInt64))}})
	}
}

func (w *pprofWriter) addCost(cost uint64, stack ...*pprof.Location) {
	if cost > 0 {
		values := make([]int64, len(w.SampleType))
		values[0] = int64(cost)
		w.Sample = append(w.Sample, &pprof.Sample{Location: stack, Value: values})
	}
}

func (w *pprofWriter) addCosts(n *node) {
	var lines []*pprof.Location
	costs := map[*pprof.Location]uint64{}
	for i := range w.graph.costs(n) {
		line := w.locationAt(n, i.Start)
		if _, listed := costs[line]; !listed {
			lines = append(lines, line)
		}
		costs[line] += i.Count
	}
	entries := n.entries()
	// Each caller gets what the running sum of calls adds, so that rounding loses nothing.
	var calls uint64
	for _, c := range n.in {
		if c.caller == n || float64(share(n.self, c.count, entries)) < minCallerShare*float64(w.graph.total) {
			continue
		}
		site := w.locationAt(c.caller, c.at)
		for _, line := range lines {
			w.addCost(share(costs[line], calls+c.count, entries)-share(costs[line], calls, entries), line, site)
		}
		calls += c.count
	}
	for _, line := range lines {
		w.addCost(costs[line]-share(costs[line], calls, max(entries, 1)), line)
	}
}

func (w *pprofWriter) entryOf(n *node) *pprof.Location {
	return w.location(place{n.Function, nil, w.graph.Start(n.Function)}, n.Address)
}

func (w *pprofWriter) locationAt(n *node, at addr.In) *pprof.Location {
	return w.location(place{n.Function, w.inlines.At(uint64(at)), w.graph.PositionAt(at)}, at)
}

// location returns that of a place, which has the address with which it is first asked for.
func (w *pprofWriter) location(p place, at addr.In) *pprof.Location {
	if known := w.locations[p]; known != nil {
		return known
	}
	l := &pprof.Location{Mapping: w.Mapping[len(w.Mapping)-1], Address: uint64(at + w.bias)}
	position := p.Position
	for inlined := p.inlined; inlined != nil; inlined = inlined.Outer {
		l.Line = append(l.Line, w.line(cmp.Or(inlined.Function, "[inlined]"), position))
		position = coverage.Position{File: inlined.CallFile, Line: inlined.CallLine}
	}
	l.Line = append(l.Line, w.line(p.function.Name, position))
	w.addLocation(l)
	w.locations[p] = l
	return l
}

func (w *pprofWriter) addLocation(l *pprof.Location) {
	l.ID = uint64(len(w.Location) + 1)
	w.Location = append(w.Location, l)
}

func (w *pprofWriter) line(name string, at coverage.Position) pprof.Line {
	key := [2]string{name, at.File}
	f := w.functions[key]
	if f == nil {
		f = &pprof.Function{
			ID:   uint64(len(w.Function) + 1),
			Name: display.Printable(display.Demangled(name)), SystemName: display.Printable(name), Filename: display.Printable(at.File),
		}
		w.functions[key] = f
		w.Function = append(w.Function, f)
	}
	return pprof.Line{Function: f, Line: int64(at.Line)}
}
