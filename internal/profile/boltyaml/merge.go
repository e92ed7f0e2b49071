package boltyaml

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gobolt/gobolt/internal/format/lines"
	"github.com/gobolt/gobolt/internal/profile"
)

// Add adds the counts of other to d. Both must number the same build's functions
// and blocks in the same way. After an error d is as it was.
func (d *Document) Add(other *Document) error {
	if err := d.checkAlike(other); err != nil {
		return fmt.Errorf("%s cannot be added to %s: %w", other.name, d.name, err)
	}
	for event := range strings.SplitSeq(other.events, ",") {
		if event != "" && !slices.Contains(strings.Split(d.events, ","), event) {
			d.events = strings.TrimPrefix(d.events+","+event, ",")
		}
	}
	d.memory = d.memory || other.memory
	d.functions = addByKey(d.functions, other.functions, func(f *function) functionID { return f.id }, (*function).add)
	d.sortFunctions()
	return nil
}

func (d *Document) checkAlike(other *Document) error {
	switch {
	case d.sampled != other.sampled:
		return errors.New("one has samples and the other branches")
	case d.sampled && d.scale() != other.scale():
		return fmt.Errorf("samples of %s and of %s are scaled differently", lines.Quote(other.events), lines.Quote(d.events))
	case d.depthFirst != other.depthFirst:
		return errors.New("they differ in dfs-order")
	}
	const advice = "they are of different builds, or by different tools; convert them together, with the program"
	byName, byID := map[string]bool{}, map[functionID]*function{}
	for i := range d.functions {
		f := &d.functions[i]
		byName[f.name] = true
		byID[f.id] = f
	}
	for i := range other.functions {
		f := &other.functions[i]
		switch ours := byID[f.id]; {
		case ours == nil && byName[f.name], ours != nil && ours.name != f.name:
			return fmt.Errorf("they differ in the fid of %s, so %s", lines.Quote(f.name), advice)
		case ours != nil && (ours.hash != f.hash || ours.blockCount != f.blockCount):
			return fmt.Errorf("they differ in the hash or the blocks of %s, so %s", lines.Quote(f.name), advice)
		}
	}
	return nil
}

// addByKey adds each of more to the item with its key. If there is none, it is added
// to a zero item at the end, so that the result shares no memory with more.
func addByKey[T any, Key comparable](items, more []T, key func(*T) Key, add func(to, from *T)) []T {
	places := make(map[Key]int, len(items))
	for i := range items {
		places[key(&items[i])] = i
	}
	for i := range more {
		k := key(&more[i])
		place, found := places[k]
		if !found {
			var zero T
			place = len(items)
			places[k] = len(items)
			items = append(items, zero)
		}
		add(&items[place], &more[i])
	}
	return items
}

func (f *function) add(other *function) {
	f.name = other.name
	f.id = other.id
	f.hash = other.hash
	f.blockCount = other.blockCount
	f.entries = profile.AddCounts(f.entries, other.entries)
	f.external = profile.AddCounts(f.external, other.external)
	f.blocks = addByKey(f.blocks, other.blocks, func(b *block) blockNumber { return b.number }, (*block).add)
	slices.SortFunc(f.blocks, func(a, b block) int { return cmp.Compare(a.number, b.number) })
}

func (b *block) add(other *block) {
	b.number = other.number
	b.instructions = other.instructions
	b.hash = cmp.Or(b.hash, other.hash)
	b.entries = profile.AddCounts(b.entries, other.entries)
	b.events = profile.AddCounts(b.events, other.events)
	b.addCalls(other.calls...)
	b.addSuccessors(other.successors...)
}

func (b *block) addCalls(calls ...call) {
	site := func(c *call) call { return call{offset: c.offset, callee: c.callee, entry: c.entry} }
	b.calls = addByKey(b.calls, calls, site, func(to, from *call) {
		to.offset = from.offset
		to.callee = from.callee
		to.entry = from.entry
		to.add(from.taken)
	})
}

func (b *block) addSuccessors(successors ...successor) {
	b.successors = addByKey(b.successors, successors, func(s *successor) blockNumber { return s.number }, func(to, from *successor) {
		to.number = from.number
		to.add(from.taken)
	})
}
