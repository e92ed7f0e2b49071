package parallel

import (
	"bytes"
	"fmt"
	"testing"
)

func TestStreamKeepsOrderAndStopsAtTheFirstError(t *testing.T) {
	const chunks, firstBad = 200, 150
	var want bytes.Buffer
	for i := range firstBad {
		fmt.Fprintln(&want, i)
	}
	for _, threads := range []int{1, 2, 7} {
		var got bytes.Buffer
		err := Stream(NewPool(t.Context(), threads), &got, chunks, func(buf []byte, i int) ([]byte, error) {
			if i >= firstBad {
				return nil, fmt.Errorf("chunk %d", i)
			}
			return fmt.Appendln(buf, i), nil
		})
		if err == nil || err.Error() != "chunk 150" || got.String() != want.String() {
			t.Errorf("%d threads: got %d bytes and %v, want %d bytes and chunk 150", threads, got.Len(), err, want.Len())
		}
	}
}
