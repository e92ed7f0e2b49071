package addr

import (
	"testing"

	"pgregory.net/rapid"
)

func TestIndexFindsTheLastAddressAtOrBelow(t *testing.T) {
	anywhere := rapid.OneOf(rapid.Uint64Range(0, 200), rapid.Uint64Range(1<<40, 1<<40+50), rapid.Uint64())
	rapid.Check(t, func(t *rapid.T) {
		var addresses []In
		for _, a := range rapid.SliceOf(anywhere).Draw(t, "addresses") {
			addresses = append(addresses, In(a))
		}
		index, query := NewIndex(addresses), In(anywhere.Draw(t, "query"))
		want := -1
		for i, a := range addresses {
			if a <= query && (want < 0 || a >= addresses[want]) {
				want = i
			}
		}
		got := index.Rank(query)
		if got >= 0 {
			got = index.Item(got)
		}
		if got != want {
			t.Fatalf("found item %d, want %d", got, want)
		}
	})
}
