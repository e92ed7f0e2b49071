// Package profile is the model of execution counts: the branches and samples of one
// file, by address. Every reader produces it, and package attach lays it on a program.
//
// A profile carries the symbols of its file, so it can be shown, summed and written
// without that file. Text formats give a name and an offset instead of an address. As in a
// linker, such a name is an undefined symbol: it has a placeholder address until someone
// who knows the code resolves it.
package profile

import (
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
)

// Outside stands for every place that is not in the file, or is not known.
const Outside addr.In = 0

// Profile is what was seen of one file. Addresses are as in the file, before any load bias.
// Records for the same place add up. The zero value is an empty profile.
type Profile struct {
	Branches []Branch
	Samples  []Sample
	// Runs come from branch stacks. Conversion turns them into the branches that fall through.
	Runs []Run
	// Stacked go with samples that have call stacks. Each leads from a call to its callee's entry, or to Outside,
	// and counts the samples that were taken while the call lasted. No format stores them.
	Stacked []Branch

	// Build is the code that was profiled, if a file says. MixesBuilds says that files disagree.
	Build       *Build
	MixesBuilds bool
	// Census is nil unless all counts are from probes.
	Census *Census
	// Events are the names of the sampled events, such as "cpu-clock:u".
	Events []string
	// MappedBack says that some records were collected from a rewritten binary.
	MappedBack bool
	// Warnings say what the files lack.
	Warnings []string

	symbols   symbolTable
	compacted int // how many records Compact left
}

// Branch counts the transfers from one instruction to another: a jump, a
// fall-through, a call or a return.
type Branch struct {
	From, To            addr.In
	Count, Mispredicted uint64
}

// Sample counts how often the program was found at one instruction.
type Sample struct {
	At    addr.In
	Count uint64
}

// Run counts how often code ran with no branch taken, from the instruction at Start to the one at Last.
type Run struct {
	Start, Last addr.In
	Count       uint64
}

// Len is the number of records.
func (p *Profile) Len() int { return len(p.Branches) + len(p.Samples) + len(p.Runs) }

// HasBothKinds reports whether p has both branches and samples, which no text format can hold.
func (p *Profile) HasBothKinds() bool { return len(p.Branches) > 0 && len(p.Samples) > 0 }

// Total is the sum of the counts of all branches and samples.
func (p *Profile) Total() (total float64) {
	for _, b := range p.Branches {
		total += float64(b.Count)
	}
	for _, s := range p.Samples {
		total += float64(s.Count)
	}
	return total
}

// AddBranch appends a record.
func (p *Profile) AddBranch(b Branch) {
	if len(p.Branches) == cap(p.Branches) {
		// Doubling copies less, and leaves less garbage, than append's own steps.
		p.Branches = append(make([]Branch, 0, 2*len(p.Branches)+1024), p.Branches...)
	}
	p.Branches = append(p.Branches, b)
}

// Add moves the records of other into p, and other must not be used again. If their symbols
// differ, an address means different things to them, so the records are carried over by name.
func (p *Profile) Add(other *Profile) {
	if len(p.symbols.defined) == 0 {
		p.symbols.defined = other.symbols.defined
		p.symbols.index = other.symbols.index
	} else if !slices.Equal(p.symbols.defined, other.symbols.defined) {
		other.Unlink()
	}
	if len(p.symbols.undefined) == 0 {
		p.symbols.undefined = other.symbols.undefined
		p.symbols.placeholders = other.symbols.placeholders
	} else if len(other.symbols.undefined) > 0 {
		other.relocate(func(s Symbol) addr.In {
			if other.symbols.isPlaceholder(s.Start) {
				return p.Declare(s.Name)
			}
			return s.Start
		})
	}
	if p.Len() == 0 {
		p.Census = other.Census
	} else if other.Len() > 0 {
		p.Census = p.Census.plus(other.Census)
	}
	p.Branches = join(p.Branches, other.Branches)
	p.Samples = join(p.Samples, other.Samples)
	p.Runs = join(p.Runs, other.Runs)
	p.Stacked = join(p.Stacked, other.Stacked)
	for _, event := range other.Events {
		if !slices.Contains(p.Events, event) {
			p.Events = append(p.Events, event)
		}
	}
	p.Warnings = append(p.Warnings, other.Warnings...)
	p.MappedBack = p.MappedBack || other.MappedBack
	if p.Build == nil {
		p.Build = other.Build
	} else if other.Build != nil && other.Build.Code != p.Build.Code {
		p.MixesBuilds = true
	}
}

// join is append that spares the copy of a first, and often only, list.
func join[Record any](list, more []Record) []Record {
	if len(list) == 0 {
		return more
	}
	return append(list, more...)
}

// Phase is the branches that ran most in one slice of a run's time.
type Phase []Branch
