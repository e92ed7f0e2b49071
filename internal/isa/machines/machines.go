// Package machines picks the instruction set for a file.
package machines

import (
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"

	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/isa/arm64"
	"github.com/gobolt/gobolt/internal/isa/x86"
)

// For returns the instruction set of f, or an error if it is not supported.
func For(f *input.File) (isa.Arch, error) {
	switch {
	case f.Class != elf.ELFCLASS64:
		return nil, errors.New("is a 32-bit file; only 64-bit files are supported")
	case f.Machine != elf.EM_X86_64 && f.Machine != elf.EM_AARCH64:
		return nil, fmt.Errorf("is for the machine %s; only x86-64 and AArch64 are supported", strings.TrimPrefix(f.Machine.String(), "EM_"))
	case f.Order != binary.LittleEndian:
		return nil, errors.New("is big-endian; only little-endian files are supported")
	case f.Machine == elf.EM_AARCH64:
		return arm64.Arch{}, nil
	}
	return x86.Arch{}, nil
}
