package counters

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/profile"
)

// slot is a used slot of the table of indirect targets.
type slot struct {
	counter uint64
	target  addr.In
	count   uint64
}

// recorder turns the graphs' counts into records.
type recorder struct {
	*File
	solver
	add   func(profile.Branch)
	exits []profile.Sample

	graph Graph
	next  uint64 // the first counter that no graph has taken yet
	slots []slot // of the counters from next on, by counter
	// unexplained is how often each address was entered, less the known transfers to it.
	unexplained map[addr.In]int64
	// arrived is how often the slots, and the graphs so far, went to each address.
	arrived map[addr.In]int64
}

// Branches calls add for every branch whose count is not 0, in an order that
// depends only on the file. Two branches may have the same places.
func (f *File) Branches(add func(profile.Branch)) error {
	_, err := f.records(add)
	return err
}

// records is Branches, and returns the counts of the instructions by which control leaves for no known place.
func (f *File) records(add func(profile.Branch)) (exits []profile.Sample, err error) {
	r := recorder{File: f, add: add, slots: f.usedSlots(), unexplained: map[addr.In]int64{}, arrived: map[addr.In]int64{}}
	for _, stored := range f.Stored.Branches {
		add(stored)
	}
	for _, s := range r.slots {
		r.arrived[s.target] += int64(s.count)
	}
	if err := r.recordGraphs(); err != nil {
		return nil, damaged(err)
	}
	for _, target := range slices.Sorted(maps.Keys(r.unexplained)) {
		r.record(0, target, r.unexplained[target])
	}
	return r.exits, nil
}

func (f *File) usedSlots() []slot {
	var used []slot
	for at := f.shape.TableOffset(); at < f.shape.usedSize(); at += slotSize {
		if key, count := f.word(at), f.word(at+8); key != 0 && count != 0 {
			used = append(used, slot{key>>32 - 1, f.moves.Origin(f.base + addr.Out(uint32(key))), count})
		}
	}
	slices.SortFunc(used, func(a, b slot) int {
		return cmp.Or(cmp.Compare(a.counter, b.counter), cmp.Compare(a.target, b.target))
	})
	return used
}

func (r *recorder) recordGraphs() error {
	all := uint64(r.shape.Counters)
	c := r.graphs
	for c.More() {
		counters := c.ULEB()
		body := c.Sub(c.ULEB())
		if counters > all-r.next {
			return fmt.Errorf("its graphs take more than its %d counters", all)
		}
		end := r.next + counters
		if !r.ran(end) && r.arrived[firstTarget(body)] == 0 {
			r.next = end
			continue
		}
		r.graph.read(&body)
		if body.Err() != nil {
			return body.Err()
		}
		if err := r.recordGraph(end); err != nil {
			return fmt.Errorf("in the graph that ends at offset %#x, %w", c.Offset(), err)
		}
	}
	switch {
	case c.Err() != nil:
		return c.Err()
	case r.next != all:
		return fmt.Errorf("its graphs take %d of its %d counters", r.next, all)
	case len(r.slots) > 0:
		return errors.New("a slot belongs to no indirect call or jump")
	}
	return nil
}

// ran reports whether anything was counted for the counters from r.next up to end.
func (r *recorder) ran(end uint64) bool {
	counters := r.counts[8*r.next : 8*end]
	return bytes.Count(counters, []byte{0}) < len(counters) || len(r.slots) > 0 && r.slots[0].counter < end
}

// recordGraph records r.graph, whose last counter is the one before end.
func (r *recorder) recordGraph(end uint64) error {
	g := &r.graph
	r.flows = r.flows[:0]
	for _, e := range g.Edges {
		flow := int64(0)
		if e.How == Arrived {
			flow = r.arrived[e.Target]
		} else if e.HasCounter() {
			if r.next == end {
				return errors.New("there are too few counters")
			}
			flow = r.takeCounter(e)
		}
		r.flows = append(r.flows, flow)
	}
	if r.next != end {
		return errors.New("there are too many counters")
	}
	if err := r.solve(g); err != nil {
		return err
	}
	for i, e := range g.Edges {
		switch flow := r.flows[i]; {
		case flow <= 0 || e.How == ByTargets || e.Source == 0 && e.Target == 0:
		case e.Target == 0:
			r.exits = append(r.exits, profile.Sample{At: e.Source, Count: uint64(flow)})
		case e.From == Outside:
			r.unexplained[e.Target] += flow
		case e.Source == 0:
		case e.To == Outside:
			r.leave(e.Source, e.Target, flow)
			r.arrived[e.Target] += flow
		default:
			r.record(e.Source, e.Target, flow)
		}
	}
	for _, call := range g.Calls {
		if count := r.nodes[call.Node].entered; count > 0 {
			r.leave(call.Source, call.Target, count)
			r.arrived[call.Target] += count
		}
	}
	r.forget(g)
	return nil
}

// takeCounter returns the flow of an edge that has a counter, and records its targets if it has any.
func (r *recorder) takeCounter(e Edge) int64 {
	flow := int64(r.word(8 * r.next))
	if e.How == ByTargets {
		r.record(e.Source, 0, flow)
		for ; len(r.slots) > 0 && r.slots[0].counter == r.next; r.slots = r.slots[1:] {
			count := int64(r.slots[0].count)
			r.leave(e.Source, r.slots[0].target, count)
			flow += count
		}
	}
	r.next++
	return flow
}

// leave records transfers that their target counts as coming from Outside.
func (r *recorder) leave(source, target addr.In, count int64) {
	if count > 0 {
		r.record(source, target, count)
		r.unexplained[target] -= count
	}
}

func (r *recorder) record(source, target addr.In, count int64) {
	if count > 0 {
		r.add(profile.Branch{From: source, To: target, Count: uint64(count)})
	}
}
