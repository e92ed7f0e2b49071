// Package x86 is the x86-64 instruction set.
package x86

// Arch is the x86-64 instruction set.
type Arch struct{}
