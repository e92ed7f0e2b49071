// Entered calls assembly through words that nothing tells from numbers.
package main

import "fmt"

// The assembly gives these their values.
var (
	middle    uintptr
	middles   [2]uintptr
	row       uintptr
	constants *[4]byte
	records   [2]struct{ tag, row uintptr }
)

// callAt passes 40 to the code at an address, and returns what that makes of it.
func callAt(address uintptr) int
func viaEntry() int
func viaMiddle() int

func main() {
	fmt.Println(viaEntry(), viaMiddle(), callAt(middle), *constants)
	for i := range middles {
		fmt.Println(callAt(middles[i]), callAt(row+uintptr(4*i)))
	}
	for _, r := range records[:] {
		fmt.Println(r.tag, callAt(r.row+8*r.tag))
	}
}
