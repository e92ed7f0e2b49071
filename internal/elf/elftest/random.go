package elftest

import (
	"fmt"
	"math/rand/v2"
)

// RandomFunc is a function of up to 24 blocks, with loops, jumps to jumps, several
// returns and dead code. Only branches go backwards, so a random walk through it ends.
func RandomFunc(random *rand.Rand, name string) Item {
	blocks := 2 + random.IntN(23)
	label := func(i int) string { return fmt.Sprintf("%s.%d", name, i) }
	var body []Item
	for i := range blocks - 1 {
		body = append(body, Label(label(i)), Work(random.IntN(3)*random.IntN(8)))
		switch random.IntN(8) {
		case 0:
			body = append(body, Ret())
		case 1, 2:
			body = append(body, Jump(label(i+1+random.IntN(blocks-1-i))))
		case 3:
			body = append(body, Work(1))
		case 4:
			body = append(body, Branch(Less, label(random.IntN(i+1))))
		default:
			body = append(body, Branch(Equal, label(i+1+random.IntN(blocks-1-i))))
		}
	}
	return Func(name, Work(1), Seq(body...), Label(label(blocks-1)), Ret())
}
