package dwarf

import (
	"maps"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
)

// job is the units that share a table of abbreviations, and so perhaps one of
// addresses. Jobs share nothing that they write, so they run in parallel.
type job struct {
	units  []*unit
	roots  []root
	scopes [][]scopeRange // by unit
	chunks chunks
	pools  map[uint64]*addressPool
	splits []*splitUnit
}

func groupUnits(units []*unit) []*job {
	var jobs []*job
	byTable := map[uint64]*job{}
	for _, u := range units {
		j := byTable[u.abbrevs.value]
		if j == nil {
			j = &job{pools: map[uint64]*addressPool{}}
			jobs = append(jobs, j)
			byTable[u.abbrevs.value] = j
		}
		j.units = append(j.units, u)
	}
	return jobs
}

func (j *job) readRoots(s contents) (*abbreviations, error) {
	c := s.at(".debug_abbrev", j.units[0].abbrevs.value)
	t, err := readAbbreviations(&c)
	j.roots = make([]root, len(j.units))
	for i := 0; i < len(j.units) && err == nil; i++ {
		j.roots[i], err = j.units[i].readRoot(t)
	}
	return t, err
}

func (j *job) run(rw *rewriter, p *patcher) error {
	t, err := j.readRoots(rw.old)
	if err != nil {
		return err
	}
	tables, placed := &j.chunks[abbrevChunk], map[*plan]uint64{}
	for i, u := range j.units {
		r := &j.roots[i]
		if err := j.enter(rw, p, u, r); err != nil {
			return err
		}
		plan, err := p.patchEntries(u, t)
		if err != nil {
			return err
		}
		if _, has := placed[plan]; !has {
			placed[plan] = uint64(len(tables.data))
			tables.data = append(tables.data, plan.table...)
		}
		tables.links = append(tables.links, link{u.abbrevs.bytes, placed[plan]})
		if err := p.finishLists(&j.chunks, &j.chunks, r); err != nil {
			return err
		}
		if r.dwoName.present() {
			if err := j.patchSplit(rw, p, u, r); err != nil {
				return err
			}
		}
		j.scopes = append(j.scopes, p.scopes.take())
	}
	for _, base := range slices.Sorted(maps.Keys(j.pools)) {
		if err := j.pools[base].finish(&j.chunks[addrChunk]); err != nil {
			return err
		}
	}
	j.pools = nil
	return nil
}

// stateFor returns what a unit's root says about reading its entries.
func (rw *rewriter) stateFor(u *unit, r *root) unitState {
	ranges, locations := listChunks(u.encoding)
	return unitState{
		style:        style{encoding: u.encoding, moves: true, indexesRanges: u.version >= 5 && r.rangesBase.present(), shifts: rw.moved != nil},
		moved:        rw.moved,
		isGrown:      rw.isGrown[u.offset] && u.version == 5,
		mover:        rw.mover,
		oldRanges:    listSource{sections: rw.old, name: chunkNames[ranges], indexBase: r.rangesBase.value},
		oldLocations: listSource{sections: rw.old, name: chunkNames[locations], indexBase: r.locationsBase.value},
	}
}

// enter makes p ready for a unit.
func (j *job) enter(rw *rewriter, p *patcher, u *unit, r *root) (err error) {
	p.unitState = rw.stateFor(u, r)
	if base := r.addrBase; base.present() {
		p.pool = j.pools[base.value]
		if p.pool == nil {
			p.pool, err = readAddressPool(rw.old, u.encoding, base.value, rw.addressBases, rw.mover)
			if err != nil {
				return err
			}
			j.pools[base.value] = p.pool
		}
		p.pool.bases = append(p.pool.bases, base)
	}
	c := u.entries
	p.base = p.address(&c, r.low)
	if r.ranges.present() {
		list := p.oldRanges.open(u.encoding, r.ranges)
		p.moves = slices.ContainsFunc(p.readScope(&list), p.mover.Touches)
		check(&c, list.Err())
	} else if r.low.present() && r.high.present() {
		p.moves = p.mover.Touches(p.pairRange(&c, r.low, r.high))
	}
	becomesZero := p.moves && r.high.present() && len(r.high.bytes) >= u.offsetSize
	p.baseIsZero = r.low.form == formAddr && (p.base == addr.In(0) || becomesZero)
	return c.Err()
}

func listChunks(e encoding) (ranges, locations int) {
	if e.version >= 5 {
		return rnglistsChunk, loclistsChunk
	}
	return rangesChunk, locChunk
}

func (p *patcher) finishLists(forRanges, forLocations *chunks, r *root) error {
	ranges, locations := listChunks(p.encoding)
	if err := p.newRanges.finish(&forRanges[ranges], p.encoding, r.rangesBase); err != nil {
		return err
	}
	return p.newLocations.finish(&forLocations[locations], p.encoding, r.locationsBase)
}
