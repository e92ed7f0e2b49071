// Package book has the code that the tests of profiles and of coverage look at.
package book

type scrambler interface{ Scramble(x uint64) uint64 }

// Mill takes nearly all of the time.
type Mill struct{ rounds int }

var mill scrambler = &Mill{rounds: 2000}

func stir(x uint64) uint64 {
	return (x*6364136223846793005+x>>29)*(x|1)*(x|3)*(x|5) ^ x // stirred
}

// Scramble is reached only through an interface.
func (m *Mill) Scramble(x uint64) uint64 {
	for i := 0; i < m.rounds; i++ {
		x = stir(x) // stirring
	}
	return x
}

// Balance is in every stack, and hardly ever at its top.
//
//go:noinline
func Balance(n int) (sum uint64) {
	for i := 0; i < n; i++ {
		sum += mill.Scramble(uint64(i))
	}
	return sum
}
