// Numbers has constants of every kind that equal the addresses of its functions. A test writes them into numbers.go.
package main

import (
	"fmt"
	"hash/crc32"
	"os"
)

type record struct {
	number uint64
	name   string
}

//go:noinline
func pick(i int) uint64 {
	local := localNumbers()
	switch i {
	case 0, 2, 4, 6:
		return local[i]
	case 1:
		return local[9]
	case 3:
		return local[8] + 1
	case 5:
		return 5
	case 7:
		return 77
	case 8:
		return uint64(len(os.Args))
	}
	return 0
}

func main() {
	all := fmt.Sprint(variables, records, localNumbers(), boxed(), text, pick(len(os.Args)))
	fmt.Println(len(all), crc32.ChecksumIEEE([]byte(all)))
}
