// Package asmenv hides the Go toolchain's settings from golang-asm, which reads
// them while it is initialized and ends the process at any value that it does
// not know, such as GOARM=7,softfloat.
//
// Of the packages whose imports are ready, Go initializes the one whose path
// sorts first. This one sorts before golang-asm, and must import nothing that
// golang-asm's objabi does not.
package asmenv

import "os"

var hidden = hide("GOARCH", "GOARM", "GOMIPS", "GOMIPS64", "GOOS", "GOPPC64", "GOWASM")

// hide empties the variables rather than unsetting them, which keeps the environment's order.
func hide(names ...string) map[string]string {
	values := map[string]string{}
	for _, name := range names {
		if value := os.Getenv(name); value != "" {
			values[name] = value
			os.Setenv(name, "")
		}
	}
	return values
}

// Restore puts the settings back. The package that imports golang-asm calls it from init.
func Restore() {
	for name, value := range hidden {
		os.Setenv(name, value)
	}
}
