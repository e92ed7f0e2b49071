package blockhash

import "slices"

// Key stands for the blocks that are alike.
type Key uint64

// ExactKey is equal for blocks with the same instructions.
func (b *Block) ExactKey() Key { return 1<<32 | Key(b.Exact)<<16 | Key(b.Loose) }

// LooseKey is equal for blocks with the same operations.
func (b *Block) LooseKey() Key { return Key(b.Loose) }

// Set is the keys of a function's blocks, sorted. Each block has an exact and a loose one.
type Set []Key

// Set returns the function's keys.
func (f Function) Set() Set {
	set := make(Set, 0, 2*len(f))
	for i := range f {
		set = append(set, f[i].ExactKey(), f[i].LooseKey())
	}
	slices.Sort(set)
	return set
}

// Likeness is the share of their keys that both have.
func (a Set) Likeness(b Set) float64 {
	shared, all := 0, len(a)+len(b)
	for len(a) > 0 && len(b) > 0 {
		switch {
		case a[0] < b[0]:
			a = a[1:]
		case a[0] > b[0]:
			b = b[1:]
		default:
			a = a[1:]
			b = b[1:]
			shared += 2
		}
	}
	return float64(shared) / float64(max(all, 1))
}
