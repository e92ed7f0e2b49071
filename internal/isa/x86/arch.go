// Package x86 is the x86-64 instruction set.
package x86

// Arch implements isa.Arch.
type Arch struct{}

// PageSize implements isa.Arch.
func (Arch) PageSize() uint64 { return 4096 }

// Name implements isa.Arch.
func (Arch) Name() string { return "x86-64" }

// StackPointer implements isa.Arch.
func (Arch) StackPointer() uint64 { return 7 }
