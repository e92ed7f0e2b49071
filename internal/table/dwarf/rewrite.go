package dwarf

import (
	"fmt"
	"slices"
	"sync"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/parallel"
)

// rewriter makes the new contents of the sections that describe units.
type rewriter struct {
	mover *mover
	pool  parallel.Pool
	// old is never written to, but for the sections that are in changed too.
	old, changed contents
	// lineOffsets has each line table's new offset by its old one.
	lineOffsets map[uint64]uint64
	// moveLines, if set, makes .debug_line and lineOffsets once the scopes are known.
	moveLines func(users map[uint64]lineUsers) error
	// addressBases are where the tables of .debug_addr start, in order, if they have no headers.
	addressBases []uint64
	split        splitFiles
	// moved is nil unless entries have. isGrown and isRebuilt go by a unit's new offset.
	moved              shifts
	isGrown, isRebuilt map[uint64]bool
	// rebuilt are the finished jobs of Go's units.
	rebuilt []*job
	nameOf  func(function addr.In) string
	// read returns a section that is not in old.
	read          func(name string) ([]byte, error)
	openSplitOnce func() error
}

// own returns a section's output, which starts as a copy of its input.
func (rw *rewriter) own(name string) []byte {
	if _, has := rw.changed[name]; !has {
		rw.changed[name] = slices.Clone(rw.old[name])
	}
	return rw.changed[name]
}

func (rw *rewriter) run() error {
	rw.openSplitOnce = sync.OnceValue(rw.openSplit)
	if err := rw.resizeUnits(); err != nil {
		return err
	}
	var units []*unit
	for _, name := range []string{".debug_info", ".debug_types"} {
		more, err := readUnits(name, rw.own(name))
		if err != nil {
			return err
		}
		if name == ".debug_info" {
			more = slices.DeleteFunc(more, func(u *unit) bool { return rw.isRebuilt[u.offset] })
		}
		units = append(units, more...)
	}
	jobs := groupUnits(units)
	if len(rw.old[".debug_addr"]) > 0 && slices.ContainsFunc(units, func(u *unit) bool { return u.version < 5 }) {
		if err := rw.findAddressBases(jobs); err != nil {
			return err
		}
	}
	if err := parallel.EachWith(rw.pool, len(jobs), func(p *patcher, i int) error { return jobs[i].run(rw, p) }); err != nil {
		return err
	}
	jobs = append(rw.rebuilt, jobs...)
	for _, name := range chunkNames {
		rw.old[name] = nil
	}
	for which, name := range chunkNames {
		var err error
		rw.changed[name], err = concatenate(jobs, which)
		if err != nil {
			return fmt.Errorf("%s: offset %w", name, err)
		}
	}
	if rw.moveLines != nil {
		if err := rw.moveLines(usersByTable(jobs)); err != nil {
			return err
		}
	}
	for _, j := range jobs {
		for i := range j.roots {
			if err := rw.pointAtLines(&j.roots[i]); err != nil {
				return err
			}
		}
	}
	if err := rw.rewriteAranges(); err != nil {
		return err
	}
	if len(rw.old[".gdb_index"]) > 0 {
		if err := rw.rewriteGDBIndex(); err != nil {
			return err
		}
	}
	return rw.finishSplit(jobs)
}

func (rw *rewriter) findAddressBases(jobs []*job) error {
	err := parallel.Each(rw.pool, jobs, func(j *job) error {
		_, err := j.readRoots(rw.old)
		return err
	})
	for _, j := range jobs {
		for i := range j.roots {
			if base := j.roots[i].addrBase; base.present() {
				rw.addressBases = append(rw.addressBases, base.value)
			}
		}
	}
	slices.Sort(rw.addressBases)
	return err
}

// pointAtLines updates the offsets of a unit's line table: its own, and that of its macros.
func (rw *rewriter) pointAtLines(r *root) error {
	if r.macros.present() {
		const name, is64, hasLines = ".debug_macro", 1, 2
		c := rw.old.at(name, r.macros.value)
		c.U16()
		if flags := c.U8(); flags&hasLines != 0 {
			at, f := c.Offset(), fixedField(&c, formSecOffset, 4<<(flags&is64))
			if c.Err() == nil {
				f.bytes = rw.own(name)[at:c.Offset()]
				check(&c, rw.setLineOffset(f))
			}
		}
		if c.Err() != nil {
			return c.Err()
		}
	}
	if r.lines.present() {
		return rw.setLineOffset(r.lines)
	}
	return nil
}

func (rw *rewriter) setLineOffset(f field) error {
	offset, found := rw.lineOffsets[f.value]
	if !found {
		return fmt.Errorf(".debug_line+%#x: no line table starts here", f.value)
	}
	return f.set(offset)
}
