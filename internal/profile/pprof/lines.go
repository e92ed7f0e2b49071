package pprof

import (
	"bytes"
	"cmp"
	"math"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/gobinary"
	"github.com/gobolt/gobolt/internal/format/pclntab"
	proto "github.com/google/pprof/profile"
)

// A location of another build is found by its chain: the function and line of each frame, from the inside out.
// Lines count from the start of their function, so edits elsewhere in the file do not matter. The new build may inline
// more or less than the old. So the frames of the caller are added, and the longest chain that the program has is taken.

// link is a frame of a chain.
type link struct {
	function string
	line     int64
}

// chain numbers a list of links. 0 is the empty one.
type chain int32

type extension struct {
	chain
	link
}

// anyLine stands for the line of a call that has moved within its function.
const anyLine = math.MinInt64

// site is the code of one chain.
type site struct {
	spans []addr.Range
	// instructions are those of the spans, once they were asked for.
	instructions []instruction
	samples      uint64
}

// lineIndex has the chains of those functions of the program that a profile names.
type lineIndex struct {
	// isRelative says that both the program and the profile know where functions start, as they do from Go 1.20 on.
	isRelative bool
	chains     map[extension]chain
	sites      map[chain]*site
	// entries has the first instruction of each function, and known all names, also of those that are only inlined.
	entries map[string]*site
	known   map[string]bool
}

func newLineIndex(b *gobinary.Binary, parsed *proto.Profile) *lineIndex {
	x := &lineIndex{chains: map[extension]chain{}, sites: map[chain]*site{}, entries: map[string]*site{}, known: map[string]bool{}}
	named := map[string]bool{}
	for _, f := range parsed.Function {
		named[nameOf(proto.Line{Function: f})] = true
		x.isRelative = x.isRelative || f.StartLine != 0 && b.Magic != pclntab.Go118
	}
	for name := range bytes.SplitSeq(b.Parts[pclntab.Names], []byte{0}) {
		if named[string(name)] {
			x.known[string(name)] = true
		}
	}
	for f := range b.Fragments() {
		// A profile leaves out a wrapper, but not what was inlined into it.
		if name := b.NameOf(f.Record); f.IsGo() && (named[name] || b.IsGenerated(f.Record)) {
			x.addFunction(name, b.SourceOf(f), named)
		}
	}
	return x
}

func (x *lineIndex) addFunction(name string, s *gobinary.Source, named map[string]bool) {
	if named[name] && s.Start == s.Entry && x.entries[name] == nil {
		x.entries[name] = &site{spans: []addr.Range{{Start: s.Start, End: s.Start + 1}}}
	}
	var links []link
	for span := range s.Spans() {
		links = links[:0]
		for frame := range s.Frames(span.Start) {
			if named[frame.Function] || !frame.IsGenerated {
				links = append(links, x.link(frame.Function, int64(frame.Line), int64(frame.StartLine)))
			}
		}
		if len(links) == 0 || slices.ContainsFunc(links, func(l link) bool { return !named[l.function] }) {
			continue
		}
		x.addSpan(links, span)
		if len(links) > 1 {
			x.addSpan(withAnyLines(links), span)
		}
	}
}

func (x *lineIndex) link(function string, line, start int64) link {
	if x.isRelative {
		line -= start
	}
	return link{function, line}
}

func withAnyLines(links []link) []link {
	links = slices.Clone(links)
	for i := 1; i < len(links); i++ {
		links[i].line = anyLine
	}
	return links
}

func (x *lineIndex) addSpan(links []link, span addr.Range) {
	var c chain
	for _, l := range links {
		key := extension{c, l}
		if x.chains[key] == 0 {
			x.chains[key] = chain(len(x.chains) + 1)
		}
		c = x.chains[key]
	}
	if x.sites[c] == nil {
		x.sites[c] = new(site)
	}
	x.sites[c].spans = append(x.sites[c].spans, span)
}

// longest returns the site of the longest chain that links starts with, or nil.
func (x *lineIndex) longest(links []link) (found *site) {
	var c chain
	for _, l := range links {
		c = x.chains[extension{c, l}]
		if c == 0 {
			break
		}
		found = cmp.Or(x.sites[c], found)
	}
	return found
}

// maxFrames is the most frames of a location that are looked at.
const maxFrames = 32

// find returns the site of a location, or nil. caller may be nil.
func (x *lineIndex) find(l, caller *proto.Location) *site {
	own := l.Line[:min(len(l.Line), maxFrames)]
	frames := own
	if caller != nil {
		frames = slices.Concat(own, caller.Line[:min(len(caller.Line), maxFrames)])
	}
	links := make([]link, len(frames))
	for i, frame := range frames {
		links[i] = x.link(nameOf(frame), frame.Line, frame.Function.StartLine)
	}
	// If an inlined function has changed, its time goes to the line that calls it.
	for skipped := range own {
		if found := cmp.Or(x.longest(links[skipped:]), x.longest(withAnyLines(links[skipped:]))); found != nil {
			return found
		}
	}
	for _, l := range slices.Backward(links[:len(own)]) {
		if entry := x.entries[l.function]; entry != nil {
			return entry
		}
	}
	return nil
}
