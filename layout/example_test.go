package layout_test

import (
	"fmt"

	"github.com/gobolt/gobolt/layout"
)

func ExampleOrderBlocks() {
	// A branch whose second arm is the usual one, and an error path that never ran.
	blocks := []layout.Node{
		0: {Size: 16, Count: 100},
		1: {Size: 64, Count: 0},
		2: {Size: 32, Count: 10},
		3: {Size: 24, Count: 90},
		4: {Size: 8, Count: 100},
	}
	jumps := []layout.Jump{
		{From: 0, To: 2, Count: 10, Conditional: true},
		{From: 0, To: 3, Count: 90, Conditional: true},
		{From: 2, To: 4, Count: 10},
		{From: 3, To: 4, Count: 90},
	}
	fmt.Println(layout.OrderBlocks(blocks, jumps))
	// Output: [0 3 4 2 1]
}

func ExampleScore() {
	blocks := []layout.Node{{Size: 16, Count: 100}, {Size: 512}, {Size: 16, Count: 100}}
	jumps := []layout.Jump{{From: 0, To: 2, Count: 100, Conditional: true}}
	fmt.Printf("%.1f\n", layout.Score(blocks, jumps, []int{0, 1, 2}))
	fmt.Printf("%.1f\n", layout.Score(blocks, jumps, []int{0, 2, 1}))
	// Output:
	// 5.0
	// 100.0
}

func ExampleOrderFunctions() {
	names := []string{"usage", "hash", "main", "lookup"}
	functions := []layout.Node{
		{Size: 900},
		{Size: 80, Count: 5000},
		{Size: 400, Count: 1000},
		{Size: 200, Count: 3000},
	}
	calls := []layout.Call{
		{From: 2, To: 3, Count: 1000, Offset: 380},
		{From: 3, To: 1, Count: 1000, Offset: 150},
	}
	for _, f := range layout.OrderFunctions(functions, calls) {
		fmt.Println(names[f])
	}
	// Output:
	// main
	// lookup
	// hash
	// usage
}
