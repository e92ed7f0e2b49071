package kernel

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/reason"
	"github.com/gobolt/gobolt/internal/table"
	"github.com/gobolt/gobolt/internal/table/user"
)

// specialNames matches the functions that the kernel patches, copies or knows by their bytes.
const specialNames = `^(__SCT__|__x86_(indirect|return|retpoline)|__fentry__$|__static_call_return$|srso_|retbleed_|zen_untrain|its_.*thunk|call_depth_|entry_|write_ibpb$|clear_bhb_loop$|` +
	`ftrace_(regs_)?caller|ftrace_stub|ftrace_epilogue|ftrace_graph_caller$|return_to_handler$|(arch_rethook|_*kretprobe)_trampoline$|` +
	`relocate_kernel$|identity_mapped$|virtual_mapped$|swap_pages$|core_restore_code$|restore_image$|restore_registers$|` +
	`__enc_copy$|sme_encrypt_execute$|__efi64_thunk$|hypercall_page$|xen_hypercall_|__pi_|bpf_dispatcher_.*_func$)`

const (
	// hugePage is the unit in which entry text is mapped for user space.
	hugePage = 2 << 20
	// minSpace is the least padding that is taken to be unused. Less may keep thunks apart on purpose.
	minSpace = 4096
	// functionAlign bounds the padding that stays with the function before it.
	functionAlign = 16
)

// readText states what the layout of the kernel's text demands, and where it has room.
func readText(in *table.Input) error {
	ranges := textRanges(in.File)
	markPrefixes(in.Draft)
	special := regexp.MustCompile(specialNames)
	for _, frag := range in.Fragments {
		if special.MatchString(frag.Name) {
			frag.Restrict(program.Pinned, reason.KernelPatched)
		}
	}
	markRegions(in.Draft, ranges)
	pinEarlyCode(in.Draft)
	reserved, err := user.ReservedSpace(in.File)
	findSpace(in.Draft, ranges, reserved)
	return err
}

// textRange is code between two symbols, by which the kernel classifies an address.
type textRange struct {
	addr.Range
	name string
}

func textRanges(f *input.File) []textRange {
	starts, ends := map[string]addr.In{}, map[string]addr.In{}
	for i := range f.Symbols.All {
		s := &f.Symbols.All[i]
		if s.IsFunc() && s.Size > 0 || !f.Symbols.InCode(input.SymbolIndex(i)) {
			continue
		}
		name := strings.TrimPrefix(f.Symbols.Name(s), "__")
		if stem, is := strings.CutSuffix(name, "_start"); is {
			starts[stem] = s.Value
		} else if stem, is := strings.CutSuffix(name, "_end"); is {
			ends[stem] = s.Value
		}
	}
	var ranges []textRange
	for stem, start := range starts {
		if ends[stem] > start && stem != "bolt_reserved" {
			ranges = append(ranges, textRange{addr.Range{Start: start, End: ends[stem]}, strings.TrimSuffix(stem, "_text")})
		}
	}
	// An inner range comes after the one around it.
	slices.SortFunc(ranges, func(a, b textRange) int {
		return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(b.End, a.End), cmp.Compare(a.name, b.name))
	})
	return ranges
}

// markPrefixes finds the padding before functions, where call depth tracking and CFI put code of their own.
func markPrefixes(p *program.Draft) {
	for i, frag := range p.Fragments {
		if program.IsPrefixName(frag.Name) && i+1 < len(p.Fragments) && p.Fragments[i+1].Start == frag.End && (i == 0 || !p.Fragments[i-1].IsPrefix) {
			frag.IsPrefix, frag.Falls = true, false
		}
	}
}

func markRegions(p *program.Draft, ranges []textRange) {
	for i, r := range ranges {
		for _, frag := range p.FragmentsIn(r.Range) {
			if frag.End <= r.Start {
				continue
			}
			frag.TextRegion = program.TextRegion(min(i+1, 255))
			frag.Unsplit = true
			switch r.name {
			case "sched", "lock", "softirqentry":
			case "noinstr", "cpuidle", "kprobes":
				frag.NoProbes = true
			default:
				frag.Restrict(program.Pinned, reason.KernelEntry)
			}
		}
	}
}

// pinEarlyCode pins all that the entry points call. They reach the rest of the kernel by an indirect jump.
func pinEarlyCode(p *program.Draft) {
	const maxDepth = 3
	var pin func(a addr.In, depth int)
	pin = func(a addr.In, depth int) {
		frag := p.FragmentAt(a)
		if frag == nil || frag.NoProbes || depth > maxDepth || frag.Section.Name != ".text" && frag.Section.Name != ".head.text" {
			return
		}
		frag.Restrict(program.Pinned, reason.KernelEarly)
		frag.NoProbes = true
		for _, ref := range frag.Refs {
			if ref.Use.Transfers() {
				pin(ref.Target, depth+1)
			}
		}
	}
	for _, name := range []string{"startup_64", "secondary_startup_64", "pvh_start_xen"} {
		if s := p.File.Symbols.Lookup(name); s != nil {
			pin(s.Value, 0)
		}
	}
}
