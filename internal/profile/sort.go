package profile

import (
	"cmp"
	"slices"
	"strings"
)

// Sort orders the records by name and offset, and sums those of the same place or pair
// of places. The order of a file's lines then has no effect on what is made from it.
func (p *Profile) Sort() {
	order := newPlaceOrder(p.Names)
	p.Branches = sortAndSum(p.Branches, func(a, b Branch) int {
		if from := order.compare(a.From, b.From); from != 0 {
			return from
		}
		return order.compare(a.To, b.To)
	}, func(sum *Branch, b Branch) {
		sum.From, sum.To = b.From, b.To
		sum.Count, sum.Mispredicted = addCounts(sum.Count, b.Count), addCounts(sum.Mispredicted, b.Mispredicted)
	})
	p.Samples = sortAndSum(p.Samples, func(a, b Sample) int { return order.compare(a.At, b.At) }, func(sum *Sample, s Sample) {
		sum.At, sum.Count = s.At, addCounts(sum.Count, s.Count)
	})
}

func sortAndSum[Record any](list []Record, compare func(a, b Record) int, add func(sum *Record, r Record)) []Record {
	slices.SortFunc(list, compare)
	sums := list[:0]
	var sum, zero Record
	for len(list) > 0 {
		sum = zero
		for first := list[0]; len(list) > 0 && compare(first, list[0]) == 0; list = list[1:] {
			add(&sum, list[0])
		}
		sums = append(sums, sum)
	}
	return sums
}

// placeOrder has, by NameID, the place among the sorted names. Unknown is first.
type placeOrder []uint32

func newPlaceOrder(names []string) placeOrder {
	sorted, order := make([]NameID, len(names)), make(placeOrder, len(names))
	for id := range sorted {
		sorted[id] = NameID(id)
	}
	slices.SortFunc(sorted[1:], func(a, b NameID) int { return strings.Compare(names[a], names[b]) })
	for rank, id := range sorted {
		order[id] = uint32(rank)
	}
	return order
}

func (o placeOrder) compare(a, b Location) int {
	if a.Name != b.Name || a.Name == Unknown {
		return cmp.Compare(o[a.Name], o[b.Name])
	}
	return cmp.Compare(a.Offset, b.Offset)
}
