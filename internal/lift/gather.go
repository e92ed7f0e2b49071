package lift

import (
	"slices"

	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/program"
)

// gather returns all that add appends for the fragments, in their order. add runs on many at once, so it must change nothing.
func gather[T any](l *Lifter, add func(list []T, frag *program.InputFragment) []T) ([]T, error) {
	const chunkSize = 1024
	chunks := slices.Collect(slices.Chunk(l.p.Fragments, chunkSize))
	lists := make([][]T, len(chunks))
	err := parallel.EachWith(l.pool, len(chunks), func(buffer *[]T, i int) error {
		list := (*buffer)[:0]
		for _, frag := range chunks[i] {
			list = add(list, frag)
		}
		lists[i], *buffer = slices.Clone(list), list
		return nil
	})
	return slices.Concat(lists...), err
}
