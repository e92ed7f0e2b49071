package verify

import (
	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
)

// A straight line through data, or through an instruction that the decoder does not know, falls out of step.

// realign looks for the instruction that explains a change in bytes which may not be one, and reports where that starts.
func (w *walker) realign(s *stretch, at addr.In, inst *isa.Inst) (addr.In, bool) {
	const longestOpcode = 10
	changed, end := at, at+addr.In(inst.Len)
	for changed < end && s.was[changed-s.Start] == s.now[changed-s.Start] {
		changed++
	}
	if !s.mayHoldData || !w.anyAlignment || changed == end || w.isSure(s, at) {
		return 0, false
	}
	var other isa.Inst
	for start := changed - 1; start >= s.Start && start+longestOpcode >= changed; start-- {
		w.arch.Decode(s.was[start-s.Start:], start, &other)
		if start != at && other.Flow != isa.Invalid && start+addr.In(other.Len) > changed && w.instruction(s, start, &other) {
			*inst = other
			return start, true
		}
	}
	return 0, false
}

// hiddenRefs checks the references to functions that may start at any byte of r.
func (w *walker) hiddenRefs(s *stretch, r addr.Range) {
	w.arch.PossibleRefs(s.was[r.Start-s.Start:r.End-s.Start], r.Start, func(place, target addr.In, transfers bool) {
		offset := place - s.Start
		if !w.isFunction(target) || s.Contains(target) || isa.Rel32.Get(s.was[offset:]) != isa.Rel32.Get(s.now[offset:]) {
			return
		}
		// One byte in 32 may start an operand, so only one that takes an address is evidence enough.
		var inst isa.Inst
		w.arch.Decode(s.was[max(offset, 2)-2:], 0, &inst)
		if !transfers && !inst.TakesAddress {
			return
		}
		if now := target.Unmoved() + s.shift; !w.points(now, target) && !(transfers && w.reaches(now, target)) {
			w.differ(place, "behind bytes that do not decode, a reference led to %s, and now leads to %s, which is not its counterpart", target, now)
		}
	})
}
