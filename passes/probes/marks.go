package probes

import (
	"math/bits"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/program"
)

// marks are what the survey saw of a fragment's instructions, so that placing
// probes need decode only the few that matter. Each word covers 64 bytes.
type marks []markWord

type markWord struct {
	// starts has all instructions, and events those that call, return, stop or jump indirectly.
	starts, events uint64
}

// newMarks returns empty marks for each fragment.
func newMarks(fragments []*program.InputFragment) []marks {
	wordsOf := func(frag *program.InputFragment) int { return int(frag.Size()/64) + 1 }
	words := 0
	for _, frag := range fragments {
		words += wordsOf(frag)
	}
	all, rest := make([]marks, len(fragments)), make(marks, words)
	for i, frag := range fragments {
		all[i], rest = rest[:wordsOf(frag)], rest[wordsOf(frag):]
	}
	return all
}

func (m marks) addStart(offset addr.In) { m[offset/64].starts |= 1 << (offset % 64) }
func (m marks) addEvent(offset addr.In) { m[offset/64].events |= 1 << (offset % 64) }

// next returns the offset of the first event from an instruction on and before end, or else that of the last instruction.
func (m marks) next(from, end addr.In) addr.In {
	for at := from; at < end; at = (at/64 + 1) * 64 {
		if ahead := m[at/64].events >> (at % 64); ahead != 0 {
			if event := at + addr.In(bits.TrailingZeros64(ahead)); event < end {
				return event
			}
			break
		}
	}
	for at := end; at > from; at = (at - 1) / 64 * 64 {
		last := at - 1
		if behind := m[last/64].starts << (63 - last%64); behind != 0 {
			return max(from, last-addr.In(bits.LeadingZeros64(behind)))
		}
	}
	return from
}
