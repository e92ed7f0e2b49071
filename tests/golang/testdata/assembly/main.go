// Assembly has functions that hold data, and a table of function addresses that only its source explains.
package main

import "fmt"

func first() int
func second() int
func viaTable(i int) int
func embedded() uint64
func tail(x int) int

func double(x int) int { return 2 * x }

func main() {
	fmt.Println(first(), second(), viaTable(0), viaTable(1), embedded(), tail(21))
}
