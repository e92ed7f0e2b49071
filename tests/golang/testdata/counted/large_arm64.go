//go:build large

package main

// padding makes the program so large that probes might put its calls out of reach.
func padding()

func init() {
	if len(garbage[0]) > 0 {
		padding()
	}
}
