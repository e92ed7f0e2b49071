package pprof

import (
	"errors"
	"slices"
	"strings"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/profile"
	"github.com/gobolt/gobolt/internal/profile/stale"
	"github.com/gobolt/gobolt/internal/program"
	proto "github.com/google/pprof/profile"
)

// Options says where a recording's code is looked for.
type Options struct {
	// Images are tried in order, and must include the program.
	Images []Image
	// IgnoreBuildID takes the addresses in a mapped file of the same name, where they come without lines to check.
	IgnoreBuildID bool
}

// matcher finds locations in a program.
type matcher struct {
	*Recording
	code
	images []*image
	// byAddress has the locations whose address is good.
	byAddress map[*proto.Location]instruction
	// lines is nil if no location needs it, or the program is not Go's.
	lines  *lineIndex
	byLine map[[2]*proto.Location]*site
	// sampled are the sites with samples.
	sampled []*site
	calls   map[profile.Branch]uint64 // without their counts
	prof    *profile.Profile
	shares  stale.Shares
}

// Match returns the samples and the calls at the addresses of a program, without its symbols.
// The shares are 0 unless the recording is of another build.
func (r *Recording) Match(p *program.Program, opts Options) (*profile.Profile, stale.Shares, error) {
	m := &matcher{Recording: r, code: code{p: p, decoded: map[*program.InputFragment][]instruction{}}, prof: &profile.Profile{Events: []string{event}},
		byAddress: map[*proto.Location]instruction{}, byLine: map[[2]*proto.Location]*site{}, calls: map[profile.Branch]uint64{}}
	var own *image
	for _, i := range opts.Images {
		m.images = append(m.images, newImage(i))
		if i.Origin == nil {
			own = m.images[len(m.images)-1]
		}
	}
	if len(r.parsed.Sample) == 0 {
		return nil, m.shares, errors.New("the pprof profile has no samples; collect it while the program is busy")
	}
	m.findAddresses(opts.IgnoreBuildID)
	if own.golang != nil && slices.ContainsFunc(r.parsed.Location, m.needsLines) {
		m.lines = newLineIndex(own.golang, r.parsed)
	}
	if err := m.checkProgram(own); err != nil {
		return nil, m.shares, err
	}
	for _, s := range r.parsed.Sample {
		m.addStack(stackOf(s), r.countOf(s))
	}
	m.finish()
	return m.prof, m.shares, nil
}

// findAddresses takes each location for the instruction that holds it. That of a caller is the last byte of its call.
func (m *matcher) findAddresses(ignoreBuildID bool) {
	for _, l := range m.parsed.Location {
		for _, im := range m.images {
			a, found := im.find(l, ignoreBuildID)
			if !found {
				continue
			}
			if im.Origin != nil {
				a = im.Origin(a)
				m.prof.MappedBack = true
			}
			m.byAddress[l] = instruction{at: a}
			if rest := m.from(a); len(rest) > 0 {
				m.byAddress[l] = rest[0]
			}
			break
		}
	}
}

// needsLines tells a location in Go's code whose address is of no use.
func (m *matcher) needsLines(l *proto.Location) bool {
	_, found := m.byAddress[l]
	return !found && mayBeGo(l) && !isLabel(l)
}

// isLabel tells the frames by which Go's profiler says where time went that has no stack, such as runtime._System.
func isLabel(l *proto.Location) bool {
	if len(l.Line) == 0 {
		return false
	}
	name := nameOf(l.Line[0])
	label, isRuntime := strings.CutPrefix(name, "runtime._")
	return isRuntime && (strings.HasPrefix(label, "Lost") || slices.Contains([]string{"System", "ExternalCode", "GC", "VDSO"}, label)) ||
		name == "runtime/pprof.lostProfileEvent"
}

// addStack takes the first location for a sample, and each other for a call.
func (m *matcher) addStack(stack []*proto.Location, count uint64) {
	callee := profile.Outside
	for i, l := range stack {
		var caller *proto.Location
		if i+1 < len(stack) {
			caller = stack[i+1]
		}
		switch {
		case count == 0 || isLabel(l):
			callee = profile.Outside
		case i == 0:
			callee = m.entryOf(m.addSample(l, caller, count))
		default:
			callee = m.entryOf(m.addCall(l, caller, callee, count))
		}
	}
}

// addSample returns where the sample lies, or profile.Outside.
func (m *matcher) addSample(l, caller *proto.Location, count uint64) addr.In {
	if inst, found := m.byAddress[l]; found {
		m.prof.Samples = append(m.prof.Samples, profile.Sample{At: inst.at, Count: count})
		m.shares.Exact += float64(count)
		return inst.at
	}
	s := m.siteOf(l, caller)
	if s == nil {
		if m.needsLines(l) {
			m.shares.Lost += float64(count)
		}
		return profile.Outside
	}
	if s.samples == 0 {
		m.sampled = append(m.sampled, s)
	}
	s.samples = profile.AddCounts(s.samples, count)
	m.shares.Inferred += float64(count)
	return s.instructions[0].at
}

// addCall returns where the call lies, or profile.Outside. A frame that was interrupted, or whose callee
// is inlined in this build, is at no call. It still shows that its code ran.
func (m *matcher) addCall(l, caller *proto.Location, callee addr.In, count uint64) addr.In {
	inst, found := m.byAddress[l]
	if !found {
		s := m.siteOf(l, caller)
		if s == nil {
			return profile.Outside
		}
		inst = callAmong(s.instructions, callee)
	}
	if !inst.isCall() {
		callee = profile.Outside
	}
	if inst.flow == isa.IndirectCall {
		if inner, isWrapped := m.wrapperCall(callee); isWrapped {
			m.countCall(inner, callee, count)
			callee = m.entryOf(inner)
		}
	}
	m.countCall(inst.at, callee, count)
	return inst.at
}

func (m *matcher) countCall(from, to addr.In, count uint64) {
	call := profile.Branch{From: from, To: to}
	m.calls[call] = profile.AddCounts(m.calls[call], count)
}

// siteOf returns nil, or a site that has instructions.
func (m *matcher) siteOf(l, caller *proto.Location) *site {
	if m.lines == nil {
		return nil
	}
	key := [2]*proto.Location{l, caller}
	s, isKnown := m.byLine[key]
	if !isKnown {
		s = m.lines.find(l, caller)
		m.byLine[key] = s
	}
	if s == nil || len(m.instructionsOf(s)) == 0 {
		return nil
	}
	return s
}

// finish spreads the samples of each line evenly over its instructions.
func (m *matcher) finish() {
	for _, s := range m.sampled {
		places := min(s.samples, uint64(len(s.instructions)))
		for i := range places {
			count := s.samples / places
			if i < s.samples%places {
				count++
			}
			m.prof.Samples = append(m.prof.Samples, profile.Sample{At: s.instructions[i*uint64(len(s.instructions))/places].at, Count: count})
		}
	}
	for call, count := range m.calls {
		call.Count = count
		m.prof.Stacked = append(m.prof.Stacked, call)
	}
	m.prof.Compact()
	if m.shares.Inferred+m.shares.Lost == 0 {
		m.shares = stale.Shares{}
	}
}
