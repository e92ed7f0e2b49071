// Package arm64 is the AArch64 instruction set.
package arm64

import "github.com/gobolt/gobolt/internal/isa"

// Arch implements isa.Arch, and the capabilities that its Traits name.
type Arch struct{}

// PageSize implements isa.Arch.
func (Arch) PageSize() uint64 { return 64 << 10 }

// Name implements isa.Arch.
func (Arch) Name() string { return "AArch64" }

// StackPointer implements isa.Arch.
func (Arch) StackPointer() uint64 { return 31 }

// Traits implements isa.Arch.
func (a Arch) Traits() isa.Traits {
	const featureProperty = 0xc0000000
	return isa.Traits{
		PagedAddressing: a,
		BranchRange:     a,
		ReturnSigning:   a,
		Errata:          a,
		Exclusives:      true,
		Align:           instSize,
		Reach:           128 << 20,
		CodeSymbol:      "$x",
		DataSymbol:      "$d",
		MarksProperty:   featureProperty,
		Convention:      convention,
	}
}
