package probes

import (
	"debug/elf"
	"slices"

	"github.com/gobolt/gobolt/internal/elf/input"
)

// mayShard reports whether probes can count by processor. For that, the thread pointer must
// lead to an rseq area that glibc registered for this very thread. So the file must run with
// glibc, and neither make threads nor set their pointers behind its back. Nor may it have
// restartable sequences of its own, which a probe within them would end.
func (s *survey) mayShard() bool {
	f := s.p.File
	if !s.p.ProbesMayCall || s.makesSystemCalls || !needsGlibc(f) || f.Section("__rseq_cs") != nil {
		return false
	}
	for i := range f.Dynsyms.All {
		switch f.Dynsyms.Name(&f.Dynsyms.All[i]) {
		case "clone", "__clone", "arch_prctl", "__arch_prctl", "__rseq_offset", "__rseq_abi", "rseq_offset":
			return false
		}
	}
	return true
}

func needsGlibc(f *input.File) bool {
	names := f.Dynsyms.Strings
	return names != nil && slices.ContainsFunc(f.Dynamic, func(e input.DynamicEntry) bool {
		return e.Tag == elf.DT_NEEDED && e.Value < uint64(len(names.Data)) &&
			f.Dynsyms.Name(&input.Symbol{NameOffset: uint32(e.Value)}) == "libc.so.6"
	})
}
