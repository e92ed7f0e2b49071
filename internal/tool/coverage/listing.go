package coverage

import "path/filepath"

// listed returns what the formats that go by line hold: the source files, and
// for a binary without debug information a made-up one under the binary's name.
func listed(binaries []*Binary) ([]*Source, error) {
	for _, b := range binaries {
		if b.Inexact != nil {
			return nil, b.Inexact
		}
	}
	sources := Sources(binaries)
	for _, b := range binaries {
		if !b.HasLines() {
			sources = append(sources, b.asSource())
		}
	}
	return sources, nil
}

// asSource has a line for each block, numbered from 1.
func (b *Binary) asSource() *Source {
	s := &Source{Path: b.Path}
	if path, err := filepath.Abs(b.Path); err == nil {
		s.Path = path
	}
	blocks := 0
	for i := range b.Functions {
		blocks += len(b.Functions[i].Blocks)
	}
	s.Lines = make([]Line, 0, blocks)
	named := map[string]bool{}
	for i := range b.Functions {
		f := &b.Functions[i]
		name := f.Name
		if named[name] {
			name += "@" + f.Address.String()
		}
		named[name] = true
		first := len(s.Lines)
		branches := f.Branches
		for _, block := range f.Blocks {
			if block.IsPadding {
				continue
			}
			line := Line{Number: len(s.Lines) + 1, Count: block.Count, State: stateOf(block.Count, f.BlocksKnown)}
			if len(branches) > 0 && block.Contains(branches[0].At) {
				line.Branches = branches[:1]
				branches = branches[1:]
			}
			s.Lines = append(s.Lines, line)
		}
		if len(s.Lines) == first {
			continue
		}
		if entry := &s.Lines[first]; entry.Count < f.Entries {
			entry.Count = f.Entries
			entry.State = Covered
		}
		s.Functions = append(s.Functions, SourceFunction{name, first + 1, f.Entries, stateOf(f.Entries, f.EntriesKnown)})
	}
	return s
}
