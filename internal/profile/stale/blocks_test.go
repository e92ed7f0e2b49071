package stale

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gobolt/gobolt/internal/profile/blockhash"
)

// randomFunction has few different hashes, so that most blocks can only be told by their neighbours.
func randomFunction(random *rand.Rand, n int) blockhash.Function {
	f := make(blockhash.Function, n)
	for i := range f {
		hash := blockhash.Hash(random.IntN(n / 2))
		f[i] = blockhash.Block{Exact: hash, Loose: hash, Successors: [2]blockhash.Index{blockhash.Index((i + 1) % n), blockhash.Index(random.IntN(n))}}
	}
	return f
}

func TestBlocksAreFoundAfterEdits(t *testing.T) {
	right, wrong, all := 0, 0, 0
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		old := randomFunction(random, 10+random.IntN(200))
		place := append([]int{-1}, random.Perm(len(old)-1)...)
		moved := func(i blockhash.Index) blockhash.Index { return blockhash.Index(place[i] + 1) }
		now := make(blockhash.Function, len(old))
		for i, b := range old {
			b.Successors = [2]blockhash.Index{moved(b.Successors[0]), moved(b.Successors[1])}
			if random.IntN(3) == 0 {
				b.Exact += 1000 // other registers
			}
			now[moved(blockhash.Index(i))] = b
		}
		for i, partner := range pairBlocks(old, now).old.partner {
			all++
			if partner == moved(blockhash.Index(i)) {
				right++
			} else if partner != blockhash.None {
				wrong++
			}
		}
	}
	if right < all*9/10 || wrong > all/20 {
		t.Errorf("of %d blocks, %d are paired rightly and %d wrongly", all, right, wrong)
	}
}

func TestAnInvertedBranchIsToldByItsSuccessors(t *testing.T) {
	none := [2]blockhash.Index{blockhash.None, blockhash.None}
	old := blockhash.Function{{Exact: 1, Loose: 1, Successors: [2]blockhash.Index{1, 2}}, {Exact: 2, Loose: 2, Successors: none}, {Exact: 3, Loose: 3, Successors: none}}
	now := blockhash.Function{{Exact: 9, Loose: 1, Successors: [2]blockhash.Index{1, 2}}, old[2], old[1]}
	p := pairBlocks(old, now)
	if inverted, known := p.isInverted(0); !inverted || !known || !slices.Equal(p.now.partner, []blockhash.Index{0, 2, 1}) {
		t.Errorf("inverted %v, known %v, partners %v", inverted, known, p.now.partner)
	}
}
