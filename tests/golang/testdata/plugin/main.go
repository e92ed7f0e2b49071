// Plugin loads part.so, which calls this program's runtime by its dynamic symbols.
package main

import (
	"fmt"
	"os"
	"plugin"
)

func main() {
	part, err := plugin.Open(os.Args[1])
	if err != nil {
		panic(err)
	}
	describe, err := part.Lookup("Describe")
	if err != nil {
		panic(err)
	}
	fmt.Println(describe.(func() fmt.Stringer)())
}
