package counts

import "github.com/gobolt/gobolt/internal/program"

// sampleWeight is how many bytes of executed code one sample stands for.
const sampleWeight = 4096

// weighBySamples sets the counts from samples of where the program was, and
// returns the calls that they imply. An edge gets the count of its weaker end.
func weighBySamples(f *program.Function, samples []sample) []program.Call {
	for _, s := range samples {
		if id := f.BlockAt(s.at); id != program.Outside {
			b := &f.Blocks[id]
			b.Count += max(1, s.count*sampleWeight/max(8, b.Code().Size()))
		}
	}
	var calls []program.Call
	for id := range f.Blocks {
		b := &f.Blocks[id]
		if b.Count == 0 {
			continue
		}
		for e := range b.Edges {
			if e.To != program.Outside {
				e.Count = min(b.Count, f.Blocks[e.To].Count)
			}
		}
		part := f.Parts[b.Part]
		for _, ref := range part.RefsIn(b.Code()) {
			if ref.Use.Transfers() {
				calls = append(calls, program.Call{From: part.PlaceOf(ref), To: ref.Target, Count: b.Count})
			}
		}
	}
	return calls
}
