package boltyaml

import (
	"cmp"
	"encoding/hex"
	"errors"
	"hash/fnv"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/profile"
	"github.com/gobolt/gobolt/internal/profile/attach"
	"github.com/gobolt/gobolt/internal/program"
)

// evidence is the records of one fragment.
type evidence struct {
	frag      *program.InputFragment
	transfers []profile.Branch // that start or end in it
	samples   []profile.Sample
}

// FromRecords returns the document for a profile of p. The format has no place for
// returns, nor for records that do not fit p.
func FromRecords(pool parallel.Pool, p *program.Program, prof *profile.Profile, binaryName string) (*Document, error) {
	if prof.HasBothKinds() {
		return nil, errors.New("samples and branch records cannot share a YAML file; convert each kind on its own")
	}
	note, _ := p.File.BuildID()
	d := &Document{name: binaryName, header: header{
		binaryName:   binaryName,
		buildID:      cmp.Or(hex.EncodeToString(note.Desc), unknownBuildID),
		origin:       "gobolt",
		hashFunction: "xxh3",
		sampled:      len(prof.Samples) > 0,
	}}
	all, names, sizes := gather(p, prof), attach.Names(p), symbolSizes(p.File)
	if len(all) == 0 {
		return nil, errors.New("no record of the profile names a function of the program")
	}
	d.functions = make([]function, len(all))
	return d, parallel.EachWith(pool, len(all), func(c *code, i int) error {
		frag := all[i].frag
		c.decode(p.Arch, frag, frag.Start, sizes[frag.Start])
		e := exporter{code: c, p: p}
		d.functions[i] = e.export(all[i])
		d.functions[i].name = names[frag.Index]
		return nil
	})
}

// idOf depends on the program alone, so that its documents can be added.
func idOf(frag *program.InputFragment) functionID { return functionID(frag.Index + 1) }

// gather sorts the records by fragment.
func gather(p *program.Program, prof *profile.Profile) []*evidence {
	resolver := attach.NewResolver(p, prof)
	byFragment := make([]*evidence, len(p.Fragments))
	locate := func(a addr.In) (addr.In, *evidence) {
		place := resolver.Resolve(a)
		if !place.InFragment() {
			return profile.Outside, nil
		}
		frag := place.Fragment
		if byFragment[frag.Index] == nil {
			byFragment[frag.Index] = &evidence{frag: frag}
		}
		return place.At, byFragment[frag.Index]
	}
	for _, b := range prof.Branches {
		if b.Count == 0 {
			continue
		}
		from, source := locate(b.From)
		to, target := locate(b.To)
		t := takenOf(b).branch(from, to)
		if source != nil {
			source.transfers = append(source.transfers, t)
		}
		if target != nil && target != source {
			target.transfers = append(target.transfers, t)
		}
	}
	for _, s := range prof.Samples {
		if at, e := locate(s.At); e != nil {
			e.samples = append(e.samples, profile.Sample{At: at, Count: s.Count})
		}
	}
	return slices.DeleteFunc(byFragment, func(e *evidence) bool { return e == nil })
}

// exporter sorts one fragment's records into llvm-bolt's blocks.
type exporter struct {
	*code
	p *program.Program
	f function
}

func (e *exporter) export(records *evidence) function {
	// Where lifting could not follow an indirect jump, the profile shows its targets.
	for _, t := range records.transfers {
		if from := e.find(t.From); from != nowhere && e.insts[from].flow == isa.IndirectJump {
			e.lead(t.To)
		}
	}
	e.cut()
	e.f = function{id: idOf(e.frag), hash: e.hash(e.insts), blockCount: e.blockCount(), blocks: make([]block, len(e.starts))}
	for _, s := range records.samples {
		b := &e.f.blocks[e.blockOf(e.holding(s.At))]
		b.events = profile.AddCounts(b.events, min(s.Count, profile.MaxCount/eventsPerSample)*eventsPerSample)
	}
	e.f.entries = e.f.blocks[0].events
	for _, t := range records.transfers {
		e.addTransfer(t)
	}
	e.finishBlocks()
	return e.f
}

func (e *exporter) addTransfer(t profile.Branch) {
	from, to := e.find(t.From), e.find(t.To)
	if !e.Contains(t.From) {
		e.addEntry(to, t)
		return
	}
	if from == nowhere {
		return
	}
	inst, n := &e.insts[from], e.blockOf(from)
	b := &e.f.blocks[n]
	if frag := e.p.FragmentAt(inst.target); inst.isDirectJump() && frag != nil && frag != e.frag && frag.Start == t.To {
		// llvm-bolt's instrumentation names a function's start for a jump to any place in it.
		t.To = inst.target
	}
	if to != nowhere && inst.flow != isa.IndirectJump && e.addEdge(from, to, takenOf(t)) {
		return
	}
	switch {
	case inst.flow == isa.IndirectJump && to > 0:
		b.successors = append(b.successors, successor{e.blockOf(to), takenOf(t)})
	case e.mayCall(inst) && (inst.isIndirect() && to <= 0 || t.To == inst.target || t.To == profile.Outside):
		c := call{offset: uint32(inst.at - e.insts[e.starts[n]].at), taken: takenOf(t)}
		if callee := e.p.FragmentAt(t.To); callee != nil && t.To != profile.Outside {
			if entry := slices.Index(entriesOf(callee), t.To); entry >= 0 {
				c.callee = idOf(callee)
				c.entry = uint32(entry)
			}
		}
		b.calls = append(b.calls, c)
		e.addEntry(to, t)
	}
}

// addEdge counts a direct jump or a fall-through, and reports whether the record is one.
func (e *exporter) addEdge(from, to position, count taken) bool {
	inst, n := &e.insts[from], e.blockOf(from)
	add := func(n blockNumber, to position) {
		e.f.blocks[n].successors = append(e.f.blocks[n].successors, successor{e.blockOf(to), count})
	}
	if inst.isDirectJump() && inst.target == e.insts[to].at {
		add(n, to)
		if to == 0 {
			e.f.entries = profile.AddCounts(e.f.entries, count.count)
		}
		return true
	}
	if inst.flow.Ends() || to <= from {
		return false
	}
	// Whoever wrote the record may have stepped over padding, which has blocks of its own here.
	for i := from + 1; i < to; i++ {
		if e.insts[i].flow != isa.Nop {
			return false
		}
	}
	for ; e.end(n) <= to; n++ {
		add(n, e.end(n))
		count.mispredicted = 0
	}
	return true
}

// addEntry counts an arrival from another function, unless it is a return.
func (e *exporter) addEntry(to position, t profile.Branch) {
	switch {
	case to == 0:
		e.f.entries = profile.AddCounts(e.f.entries, t.Count)
		if t.From == profile.Outside {
			e.f.external = profile.AddCounts(e.f.external, t.Count)
		}
	case to == nowhere, !e.insts[to].leader, e.p.RefKindsAt(t.To) == 0, e.isReturn(t.From):
		return
	}
	b := &e.f.blocks[e.blockOf(to)]
	b.entries = profile.AddCounts(b.entries, t.Count)
}

func (e *exporter) isReturn(at addr.In) bool {
	var inst isa.Inst
	if frag := e.p.FragmentAt(at); frag != nil && at != profile.Outside {
		e.p.Arch.Decode(frag.Bytes(at), at, &inst)
	}
	return inst.Flow == isa.Return
}

// finishBlocks sums each block's lists, and keeps the blocks that have counts or that an edge with one leads to.
func (e *exporter) finishBlocks() {
	reached := make([]bool, len(e.starts))
	for i := range e.f.blocks {
		b := &e.f.blocks[i]
		successors, calls := b.successors, b.calls
		slices.SortFunc(successors, func(a, b successor) int { return cmp.Compare(a.number, b.number) })
		slices.SortFunc(calls, func(a, b call) int {
			return cmp.Or(cmp.Compare(a.offset, b.offset), cmp.Compare(a.callee, b.callee), cmp.Compare(a.entry, b.entry))
		})
		b.number = blockNumber(i)
		b.successors = nil
		b.calls = nil
		b.addCalls(calls...)
		if len(successors) > 0 {
			for _, to := range e.successors(b.number) {
				b.addSuccessors(successor{number: e.blockOf(to)})
			}
			b.addSuccessors(successors...)
		}
		for _, s := range successors {
			reached[s.number] = true
		}
	}
	e.f.blocks = slices.Clone(slices.DeleteFunc(e.f.blocks, func(b block) bool {
		return !reached[b.number] && b.entries == 0 && b.events == 0 && len(b.calls)+len(b.successors) == 0
	}))
	for i := range e.f.blocks {
		b := &e.f.blocks[i]
		insts := e.insts[e.starts[b.number]:e.end(b.number)]
		b.instructions = uint32(len(insts))
		b.hash = (e.hash(insts)|1)*offsetPeriod + uint64(insts[0].at-e.Start)%offsetPeriod
	}
}

// hash stands in for llvm-bolt's, which is made from LLVM's own opcode numbers. It tells builds apart.
func (e *exporter) hash(insts []instruction) uint64 {
	h := fnv.New64a()
	for _, inst := range insts {
		h.Write([]byte{byte(inst.at - insts[0].at), byte(inst.flow)})
	}
	return h.Sum64()
}
