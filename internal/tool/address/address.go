// Package address maps addresses in an output back to the file that it was made from, and to its source.
package address

import (
	"context"
	"debug/elf"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/elf/srcline"
	"github.com/gobolt/gobolt/internal/load"
	"github.com/gobolt/gobolt/internal/table/kernel"
)

// Kind is what lies at an address.
type Kind string

// The kinds.
const (
	Moved     Kind = "moved"
	Unmoved   Kind = "unmoved"
	Added     Kind = "added"   // a jump or a probe, in which the original's state at some address holds
	Vacated   Kind = "vacated" // where code was before it moved
	Padding   Kind = "padding"
	Runtime   Kind = "runtime" // gobolt's own routines
	NotCode   Kind = "not-code"
	OtherFile Kind = "other-file"
	NoSymbol  Kind = "no-symbol" // the query's symbol is unknown, or names several places
)

// HasOriginal reports whether such an address stands for one of the original.
func (k Kind) HasOriginal() bool { return k == Moved || k == Unmoved || k == Added || k == Vacated }

// Options says which files are read, and how addresses are meant.
type Options struct {
	Output, Original string
	Debug            load.DebugSearch
	// Base is where the output was loaded, or 0.
	Base uint64
	// Returns says that the addresses follow calls, whose places are wanted.
	Returns bool
}

// Answer is what became of a query.
type Answer struct {
	Kind     Kind
	At       addr.Out
	Original addr.In
	Function string
	Frames   []srcline.Frame
}

// mapper answers queries. original is nil if that file is not at hand.
type mapper struct {
	Options
	m                *addrmap.Map
	output, original *load.Input
	// lines may be nil. linesAreOld says that they are those of the original.
	lines       *srcline.Table
	linesAreOld bool
	warnings    []string
}

// Map answers each query.
func Map(ctx context.Context, opts Options, queries []Query) (answers []Answer, warnings []string, err error) {
	mp := &mapper{Options: opts}
	mp.output, err = load.Open(opts.Output, opts.Debug)
	if err != nil {
		return nil, nil, err
	}
	defer mp.close()
	err = mp.output.Guard(func() error {
		if err := mp.open(); err != nil {
			return err
		}
		isOurs := mp.fileFilter(queries)
		for _, q := range queries {
			if err := ctx.Err(); err != nil {
				return err
			}
			if q.file != "" && !isOurs(q.file) {
				answers = append(answers, Answer{Kind: OtherFile})
			} else {
				answers = append(answers, mp.answer(q))
			}
		}
		return nil
	})
	return answers, slices.Compact(mp.warnings), err
}

// fileFilter tells the output from the other files of a backtrace. It may have been
// deployed under any name, so a log that names only one file is taken to mean it.
func (mp *mapper) fileFilter(queries []Query) func(string) bool {
	named := map[string]bool{}
	for _, q := range queries {
		named[q.file] = true
	}
	delete(named, "")
	own := []string{filepath.Base(mp.Output)}
	if mp.original != nil {
		own = append(own, filepath.Base(mp.original.Handle().Name()))
	}
	return func(file string) bool {
		name := filepath.Base(file)
		// A library is loaded by a shorter name than its file has.
		return len(named) == 1 || slices.ContainsFunc(own, func(ours string) bool { return strings.HasPrefix(ours+".", name+".") })
	}
}

func (mp *mapper) answer(q Query) Answer {
	at, known := mp.addressOf(q)
	if !known {
		return Answer{Kind: NoSymbol}
	}
	// now and old lie in the instruction whose source is wanted.
	now := at
	kind, old := mp.originOf(now)
	answer := Answer{Kind: kind, At: at, Original: old}
	// Nothing runs in padding, but a call that does not return may come right before it.
	if before, end := mp.originBefore(at); mp.Returns || !kind.HasOriginal() && before == Moved {
		now = at - 1
		old = end - 1
		answer.Kind = before
		answer.Original = end
	}
	if !answer.Kind.HasOriginal() {
		return Answer{Kind: answer.Kind, At: at}
	}
	// The output's symbols and lines say nothing true of these.
	if answer.Kind == Vacated || answer.Kind == Added && mp.m.FragmentAt(now) == nil {
		now = mp.m.Entry(old)
	}
	answer.Function = mp.functionAt(now, old)
	answer.Frames = mp.framesAt(now, old)
	return answer
}

// addressOf returns an address as the output's headers count them.
func (mp *mapper) addressOf(q Query) (at addr.Out, known bool) {
	at = addr.Out(q.number)
	if q.symbol != "" {
		start, known := symbolAddress(mp.output.File, q.symbol)
		return start.Unmoved() + at, known
	}
	first := slices.IndexFunc(mp.output.Segments, func(s input.Segment) bool { return s.Type == elf.PT_LOAD })
	if q.inFile || mp.Base == 0 || first < 0 {
		return at, true
	}
	s := mp.output.Segments[first]
	return at - addr.Out(mp.Base) + s.Addr.Unmoved() - addr.Out(s.Offset), true
}

func (mp *mapper) originOf(a addr.Out) (Kind, addr.In) {
	if f, i := mp.m.Locate(a); f != nil {
		switch s := f.Span(i); {
		case s.Kind == addrmap.Padding:
			return Padding, 0
		case s.Kind == addrmap.Added || f.EntryThunk:
			return Added, s.In
		default:
			return Moved, s.Origin(a)
		}
	}
	same := addr.In(a)
	section := mp.output.SectionAt(same)
	forwarder := slices.IndexFunc(mp.m.Forwarders, func(r addr.Range) bool { return r.Contains(same) })
	before, existed := kernel.BeforeWidening(mp.output.File, same)
	switch {
	case section == nil || !section.IsCode():
		return NotCode, 0
	case forwarder >= 0:
		return Added, mp.m.Forwarders[forwarder].Start
	case mp.m.IsVacated(same):
		return Vacated, same
	case !existed:
		return Padding, 0
	case before != same:
		return Unmoved, before
	case !mp.isAdded(section):
		return Unmoved, same
	case len(mp.m.FragmentsIn(section.Unmoved())) > 0:
		return Padding, 0
	}
	return Runtime, 0
}

func (mp *mapper) isAdded(s *input.Section) bool {
	if mp.original != nil {
		return mp.original.SectionAt(s.Start) == nil
	}
	return strings.Contains(s.Name, ".gobolt") || slices.Contains(mp.output.AddedSections(), s)
}

// originBefore maps the end of the instruction that ends at a. Another block may follow it now.
func (mp *mapper) originBefore(a addr.Out) (_ Kind, end addr.In) {
	kind, last := mp.originOf(a - 1)
	if f, i := mp.m.Locate(a - 1); f != nil {
		if s := f.Span(i); s.Kind == addrmap.Remade {
			return kind, s.InRange().End
		}
	}
	return kind, last + 1
}

func (mp *mapper) framesAt(now addr.Out, old addr.In) []srcline.Frame {
	if mp.lines == nil {
		return nil
	}
	pc := uint64(now)
	if mp.linesAreOld {
		pc = uint64(old)
	}
	frames, err := mp.lines.Frames(pc)
	if err != nil {
		mp.warnings = append(mp.warnings, "some lines are missing, as the DWARF cannot be read: "+err.Error())
	}
	return frames
}
