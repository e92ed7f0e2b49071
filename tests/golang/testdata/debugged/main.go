// Debugged is for debuggers to stop in. Without an argument it takes none of
// its rare paths, which therefore end up in cold parts.
package main

import (
	"fmt"
	"os"
)

type order struct {
	id   int
	name string
}

var complaints, total int

//go:noinline
func complain(code int, o *order) int {
	complaints += code // stop: callee
	return complaints + o.id
}

// reject is inlined.
func reject(o *order, amount int) int {
	return complain(amount*3, o) + amount
}

//go:noinline
func book(amount int) {
	total += amount
}

//go:noinline
func settle(o *order, limit int) int {
	amount := o.id * 7
	book(amount) // stop: hot
	book(limit)
	if amount > limit {
		excess := amount - limit
		book(excess) // stop: cold
		book(len(o.name))
		amount = reject(o, excess)
		book(excess + amount)
	}
	book(amount + limit)
	return amount
}

//go:noinline
func largest[T int | string](all []T) T {
	best := all[0]
	for _, one := range all {
		if one > best {
			best = one
			book(len(all)) // stop: generic
		}
	}
	return best
}

func work(orders <-chan *order, limit int, done chan<- int) {
	sum := 0
	for o := range orders {
		sum += settle(o, limit)
	}
	done <- sum
}

func main() {
	limit, numbers := 1000, []int{9, 4}
	if len(os.Args) > 1 {
		limit, numbers = 20, []int{4, 9}
	}
	orders, done := make(chan *order), make(chan int)
	go work(orders, limit, done)
	for id := 2; id <= 3; id++ {
		orders <- &order{id, "tea"}
	}
	close(orders)
	sum := <-done
	fmt.Println(sum, largest(numbers), complaints, total)
}
