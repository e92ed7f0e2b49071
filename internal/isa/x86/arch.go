// Package x86 is the x86-64 instruction set.
package x86

// Arch implements isa.Arch.
type Arch struct{}

// PageSize implements isa.Arch.
func (Arch) PageSize() uint64 { return 4096 }
