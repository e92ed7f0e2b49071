package load

import (
	"errors"
	"fmt"

	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/hint"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/table/kernel"
	"github.com/gobolt/gobolt/internal/table/user"
)

// kernelTarget describes a vmlinux. Its text cannot grow, and objtool has checked its code.
func kernelTarget(f *input.File, arch isa.Arch) (*target, error) {
	if !arch.Traits().Kernels {
		return nil, fmt.Errorf("is a kernel for %s; only those for x86-64 can be rewritten", arch.Name())
	}
	if len(f.Symbols.All) == 0 {
		return nil, errors.New("is a kernel without symbols, which " + hint.DebugFile + " cannot make up for; " +
			"give the unstripped vmlinux as the input, from the top of the build tree or from the kernel's debug package")
	}
	k, err := kernel.Open(f, arch)
	if err != nil {
		return nil, err
	}
	noRelocs := !HasCodeRelocs(f)
	return &target{
		constraints: program.Constraints{
			NoRelocs:  noRelocs,
			Validated: true,
			// Without relocations and old copies, nothing else could keep an unknown pointer valid.
			FixedEntries: noRelocs,
			// The kernel's patching counts on this. Its text has the alignment of a page, which says nothing of what a function needs.
			FunctionAlign: 16,
			TracesByName:  true,
		},
		tables: append(k.Tables(), user.CommonTables(kernel.DataPointers())...),
		code:   k.Stretches(),
		kernel: k,
	}, nil
}
