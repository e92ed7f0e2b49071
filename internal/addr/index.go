package addr

import (
	"cmp"
	"math/bits"
	"slices"
	"sort"
)

// Index finds, among many addresses, the last one at or below a given address.
// A rewrite asks that once for every reference, so the addresses are spread
// over up to twice as many buckets, and a look-up searches only one of them.
type Index struct {
	keys    []In     // ascending
	items   []uint32 // items[i] is the position that keys[i] had in the input
	buckets []uint32 // buckets[b] is the number of keys in the buckets before b
	base    In
	shift   int
}

// NewIndex indexes the addresses, which may come in any order.
func NewIndex(addresses []In) Index {
	if len(addresses) == 0 {
		return Index{}
	}
	x := Index{base: slices.Min(addresses)}
	extent := uint64(slices.Max(addresses) - x.base)
	x.shift = bits.Len64(extent / uint64(len(addresses)) / 2)
	x.buckets = make([]uint32, extent>>x.shift+2)
	for _, a := range addresses {
		x.buckets[(a-x.base)>>x.shift]++
	}
	for b := 1; b < len(x.buckets); b++ {
		x.buckets[b] += x.buckets[b-1]
	}
	x.items = make([]uint32, len(addresses))
	for i, a := range slices.Backward(addresses) {
		b := (a - x.base) >> x.shift
		x.buckets[b]--
		x.items[x.buckets[b]] = uint32(i)
	}
	byAddress := func(i, j uint32) int { return cmp.Compare(addresses[i], addresses[j]) }
	for b := range len(x.buckets) - 1 {
		if bucket := x.items[x.buckets[b]:x.buckets[b+1]]; len(bucket) > 1 {
			slices.SortStableFunc(bucket, byAddress)
		}
	}
	x.keys = make([]In, len(addresses))
	for i, item := range x.items {
		x.keys[i] = addresses[item]
	}
	return x
}

// Len is the number of addresses.
func (x *Index) Len() int { return len(x.keys) }

// Rank returns the place, in ascending order, of the last address at or below
// a, or -1 if there is none.
func (x *Index) Rank(a In) int {
	if len(x.keys) == 0 || a < x.base {
		return -1
	}
	b := uint64(a-x.base) >> x.shift
	if b >= uint64(len(x.buckets)-1) {
		return len(x.keys) - 1
	}
	first := int(x.buckets[b])
	// Few buckets have more than two keys. Counting those spares branches that cannot be predicted.
	if next := x.keys[first:]; len(next) > 2 && next[2] > a {
		return first - 1 + oneIf(next[0] <= a) + oneIf(next[1] <= a)
	}
	bucket := x.keys[first:x.buckets[b+1]]
	return first + sort.Search(len(bucket), func(i int) bool { return bucket[i] > a }) - 1
}

func oneIf(b bool) int {
	if b {
		return 1
	}
	return 0
}

// Item returns the position in NewIndex's argument of the address with this rank.
func (x *Index) Item(rank int) int { return int(x.items[rank]) }
