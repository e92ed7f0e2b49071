package kernel

// The walk pairs the instructions of two kernels with no help from the rewriter.
// It starts at each symbol in both, and follows the control flow in lockstep.
// Padding and plain jumps may come and go, so each side first settles past them.
// The two instructions that it then meets must do the same, and their successors
// are paired in turn: crosswise if a branch was inverted, and also along the
// edges that only the tables know. No new instruction may stand for two old ones.

import (
	"bytes"
	"encoding/binary"
	"regexp"
	"slices"
	"strings"
)

// kernelMap is the distance from a physical address in the kernel to the virtual one.
const kernelMap = 0xffffffff80000000

// mark is what is known of an address in code.
type mark uint8

const (
	isSite          mark = 1 << iota // the kernel reads or patches it, so it is neither padding nor a plain jump
	hasEdges                         // it has entries that the walk must look at
	endsFunction                     // a function ends before it
	endsReplacement                  // likewise the replacement of an alternative
	isDead                           // no symbol or edge leads to it
)

// seed starts a walk at each symbol of code but local labels and those that only mark a border or a later part.
func (c *checker) seed() {
	border := regexp.MustCompile(`(_start|_end|_begin|text)$`)
	for _, s := range c.old.symbols {
		if !c.old.isCode(s.Value) || strings.HasPrefix(s.Name, ".L") || isPrefix(s.Name) || stem(s.Name) != s.Name || !isFunction(s) && border.MatchString(s.Name) {
			continue
		}
		values, i := c.new.values[s.Name], slices.Index(c.old.values[s.Name], s.Value)
		if i >= len(values) {
			c.fault("code", "the symbol %s is gone", s.Name)
			continue
		}
		c.push(s.Value, values[i])
		for _, prefix := range c.old.values["__pfx_"+s.Name] {
			if size := s.Value - prefix; size <= 64 && !bytes.Equal(c.old.bytesIn(span{prefix, s.Value}), c.new.bytesIn(span{values[i] - size, values[i]})) {
				c.fault("code", "%s has lost the padding before it", s.Name)
			}
		}
	}
}

func (c *checker) push(a, b uint64) { c.work = append(c.work, [2]uint64{a, b}) }

func (c *checker) walk() {
	for len(c.work) > 0 {
		pair := c.work[len(c.work)-1]
		c.work = c.work[:len(c.work)-1]
		c.step(pair[0], pair[1])
	}
}

// settle returns the first instruction from an address on that does something, and the addresses of those before it.
// It fails if there is none: the code spins, or ends.
func (s *side) settle(at uint64, skipped []uint64) (instruction, []uint64, bool) {
	const maxSkipped = 5000
	for len(skipped) < maxSkipped && s.isCode(at) {
		i := s.decode(at)
		if s.marked(at, isSite) || i.flow != isNop && i.flow != jumps {
			return i, skipped, true
		}
		skipped = append(skipped, at)
		at = i.target
		if i.flow == isNop {
			at = i.next()
			if s.marked(at, endsFunction) {
				break
			}
		}
	}
	return instruction{}, skipped, false
}

func (c *checker) step(a, b uint64) {
	x, skippedBefore, ok := c.old.settle(a, make([]uint64, 0, 8))
	if !ok {
		return
	}
	y, skipped, ok := c.new.settle(b, make([]uint64, 0, 8))
	if !ok {
		c.fault("code", "%s leads nowhere, unlike %s", c.new.name(b), c.old.name(a))
		return
	}
	for _, at := range skipped {
		// An interrupt may come at an added jump too.
		row := c.new.orc.at(at)
		if row != c.old.orc.at(x.at) && !slices.ContainsFunc(skippedBefore, func(at uint64) bool { return c.old.orc.at(at) == row }) {
			c.fault("ORC", "the jump or nop at %s has the row %x, on the way to %s with %x", c.new.name(at), row, c.old.name(x.at), c.old.orc.at(x.at))
		}
	}
	if known := c.new.twin(y.at); known != 0 {
		if known != x.at {
			c.fault("code", "%s stands for both %s and %s", c.new.name(y.at), c.old.name(known), c.old.name(x.at))
		}
		return
	}
	if !c.compare(x, y) {
		c.fault("code", "%s is % x, but %s is % x", c.old.name(x.at), x.bytes, c.new.name(y.at), y.bytes)
		return
	}
	c.old.pair(x, y.at)
	c.new.pair(y, x.at)
	c.old.mark(x.at, c.walked)
	// The unwinder looks up a return address less one.
	c.compareRows(x.at, y.at)
	c.compareRows(x.next()-1, y.next()-1)
	if c.old.marked(x.at, hasEdges) {
		c.followTables(x, y)
	}
}

func (c *checker) compareRows(a, b uint64) {
	if was, is := c.old.orc.at(a), c.new.orc.at(b); was != is {
		c.fault("ORC", "%s has the row %x, but %s has %x", c.old.name(a), was, c.new.name(b), is)
	}
}

// compare reports whether two instructions do the same, and pairs what follows them.
func (c *checker) compare(x, y instruction) bool {
	switch {
	case x.flow != y.flow:
		return false
	case c.old.marked(x.at, hasEdges) && c.old.edges[edgeKey{jumpLabels, x.at}] != nil:
		c.goOn(x, x.next(), y.next())
		return len(y.bytes) == 2 || len(y.bytes) == 5
	case x.invertible && y.invertible && !c.old.marked(x.at, isSite):
		taken, other := y.target, y.next()
		if x.condition() != y.condition() {
			taken, other = other, taken
		}
		c.push(x.target, taken)
		c.goOn(x, x.next(), other)
		return x.condition()|1 == y.condition()|1
	case len(x.bytes) != len(y.bytes) || x.relative != y.relative:
		return false
	}
	patched := append(make([]byte, 0, 16), y.bytes...)
	same := true
	if f := x.relative; f.size > 0 {
		copy(patched[f.offset:][:f.size], x.bytes[f.offset:])
		if x.flow == jumps && c.old.namesAt[x.target] == nil || x.flow == branches {
			c.push(x.target, y.target)
		} else {
			same = c.sameTarget(x.target, y.target)
		}
	}
	for _, f := range x.absolute {
		if f.size >= 4 {
			same = same && c.sameTarget(operand(x, f), operand(y, f))
			copy(patched[f.offset:][:f.size], x.bytes[f.offset:])
		}
	}
	if !same || !bytes.Equal(x.bytes, patched) {
		return false
	}
	if x.flow < jumps {
		c.goOn(x, x.next(), y.next())
	}
	return true
}

func operand(i instruction, f field) uint64 {
	if f.size == 8 {
		return binary.LittleEndian.Uint64(i.bytes[f.offset:])
	}
	return uint64(int32(binary.LittleEndian.Uint32(i.bytes[f.offset:])))
}

// goOn pairs what comes after x, unless x is a function's last call or the like, which does not come back.
func (c *checker) goOn(x instruction, a, b uint64) {
	if !c.old.marked(a, endsReplacement) && (x.flow == goesOn || !c.old.marked(a, endsFunction)) {
		c.push(a, b)
	}
}

// sameTarget reports whether an address in the original and one in the rewrite name the same thing.
func (c *checker) sameTarget(a, b uint64) bool {
	if int64(a) >= 0 {
		return a == b || c.movedWithData(a+kernelMap, b+kernelMap, 0)
	}
	names := c.old.namesAt[a]
	for _, name := range names {
		if values, i := c.new.values[name], slices.Index(c.old.values[name], a); i < len(values) && values[i] == b {
			return true
		}
	}
	if !c.old.isCode(a) {
		// An array may be named from a little outside, and _end on the way to rounding it up.
		const reach, hugePage = 64, 2 << 20
		return a == b && names == nil || c.movedWithData(a, b, reach) || c.movedWithData(a-hugePage+1, b-hugePage+1, 0)
	}
	if slices.ContainsFunc(names, func(name string) bool { return stem(name) == name }) {
		return false
	}
	c.push(a, b)
	return true
}

// movedWithData reports whether a lies near a symbol of data that moved as far as from a to b.
func (c *checker) movedWithData(a, b, reach uint64) bool {
	return slices.ContainsFunc(c.movedData, func(m [2]uint64) bool { return a-m[0]+reach <= 2*reach && b-a == m[1]-m[0] })
}

// followTables pairs the code to which the entries of two sites lead.
func (c *checker) followTables(x, y instruction) {
	for _, table := range []string{exceptions, jumpLabels, alternatives, bugs} {
		before, after := c.old.edges[edgeKey{table, x.at}], c.new.edges[edgeKey{table, y.at}]
		if len(before) != len(after) {
			continue // compareSites reports it
		}
		for i, was := range before {
			is := after[i]
			switch {
			case was.rest != is.rest:
				c.fault(table, "entry %d of %s says %x, not %x", i, c.new.name(y.at), is.rest, was.rest)
			case table == bugs:
				if was.isWarning() {
					c.goOn(x, x.next(), y.next())
				}
			case table == alternatives:
				c.followAlternative(x, was, is)
			default:
				c.push(was.target, is.target)
			}
			if distance := int64(is.target - y.next()); table == jumpLabels &&
				(y.flow == jumps && y.target != is.target || len(y.bytes) == 2 && distance != int64(int8(distance))) {
				c.fault(table, "%s does not or cannot jump to %s", c.new.name(y.at), c.new.name(is.target))
			}
		}
	}
}

func (c *checker) followAlternative(x instruction, was, is entry) {
	// The rows of a site also serve its replacements, whose instructions start elsewhere.
	for offset := range was.siteLength() {
		c.compareRows(was.site+offset, is.site+offset)
	}
	if was.replacementLength() > 0 {
		c.push(was.target, is.target)
	}
	for at := was.target; at < was.target+was.replacementLength(); {
		i := c.old.decode(at)
		at = i.next()
		if i.flow >= jumps {
			return
		}
	}
	x.flow = isNop
	c.goOn(x, was.site+was.siteLength(), is.site+is.siteLength())
}

// markCode records the sites, and where functions end.
func (s *side) markCode() {
	for _, symbol := range s.symbols {
		if strings.HasPrefix(symbol.Name, "__SCT__") {
			s.mark(symbol.Value, isSite)
		}
	}
	for table, entries := range s.sites {
		for _, e := range entries {
			s.mark(e.site, isSite)
			switch table {
			case alternatives:
				for offset := range e.siteLength() {
					s.mark(e.site+offset, isSite)
				}
				for offset := range e.replacementLength() {
					s.mark(e.target+offset, isSite)
				}
				if e.replacementLength() > 0 {
					s.mark(e.target+e.replacementLength(), endsReplacement)
				}
				fallthrough
			case exceptions, jumpLabels, bugs:
				s.mark(e.site, hasEdges)
				s.edges[edgeKey{table, e.site}] = append(s.edges[edgeKey{table, e.site}], e)
			}
		}
	}
}
