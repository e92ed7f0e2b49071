//go:build c

package main

// With cgo, the runtime installs another handler.
import _ "runtime/cgo"
