// Package profile reads and writes execution counts. It knows nothing of the program that
// they describe: a place is a symbol's name and an offset from that symbol.
package profile

import "slices"

// NameID is an index into Profile.Names. IDs are given in order of first
// appearance, so no result may depend on how they compare.
type NameID uint32

// Unknown names every place that lies in no symbol, such as another library.
// Its offset is always 0 when the profile marks it as such.
const Unknown NameID = 0

// Location is a place in the profiled program.
type Location struct {
	Name   NameID
	Offset uint32 // from the start of the symbol
}

// Branch counts the transfers from one instruction to another: a jump, a
// fall-through, a call or a return.
type Branch struct {
	From, To            Location
	Count, Mispredicted uint64
}

// Sample counts how often the program was found at one instruction.
type Sample struct {
	At    Location
	Count uint64
}

// Profile is the records of any number of files. Records for the same place
// are not merged; their counts add up.
type Profile struct {
	// Names are spelled as llvm-bolt does, without escapes: "main", "f/1" or
	// "f/file.c/1" for a local symbol, "puts@PLT" for a stub.
	Names    []string
	Branches []Branch
	Samples  []Sample
	// Warnings say what the files lack.
	Warnings []string

	// Build is the code that was profiled, if a file says. MixesBuilds says that files disagree.
	Build       *Build
	MixesBuilds bool
	// Events are the names of the sampled events.
	Events []string
	// MappedBack says that some records were collected from a rewritten binary.
	MappedBack bool

	ids map[string]NameID
}

// Add adds the records of other.
func (p *Profile) Add(other *Profile) {
	ids := make([]NameID, len(other.Names))
	for id, name := range other.Names {
		ids[id] = p.Intern(name)
	}
	for _, b := range other.Branches {
		b.From.Name, b.To.Name = ids[b.From.Name], ids[b.To.Name]
		p.Branches = append(p.Branches, b)
	}
	for _, s := range other.Samples {
		s.At.Name = ids[s.At.Name]
		p.Samples = append(p.Samples, s)
	}
	for _, event := range other.Events {
		if !slices.Contains(p.Events, event) {
			p.Events = append(p.Events, event)
		}
	}
	p.Warnings = append(p.Warnings, other.Warnings...)
	p.MappedBack = p.MappedBack || other.MappedBack
	p.noteBuild(other.Build)
}

// New returns a profile without records.
func New() *Profile {
	p := &Profile{ids: map[string]NameID{}}
	p.Intern("[unknown]")
	return p
}

// Intern returns the ID of name, which it adds to p.Names if it is new.
func (p *Profile) Intern(name string) NameID {
	id, ok := p.ids[name]
	if !ok {
		id = NameID(len(p.Names))
		p.Names = append(p.Names, name)
		p.ids[name] = id
	}
	return id
}

// internBytes is Intern without an allocation for a name that is known.
func (p *Profile) internBytes(name []byte) NameID {
	if id, ok := p.ids[string(name)]; ok {
		return id
	}
	return p.Intern(string(name))
}
