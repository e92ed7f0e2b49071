package kernel

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/table"
	"github.com/gobolt/gobolt/internal/table/user"
)

const (
	reasonEntry   program.Reason = "it is entry code or a thunk, whose very address matters"
	reasonSpecial program.Reason = "the kernel copies or patches it, or counts on its alignment"
	reasonEarly   program.Reason = "it runs before the kernel is at its address"
)

// specialNames are the functions of reasonSpecial.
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
	for _, part := range in.Parts {
		if special.MatchString(part.Name) {
			part.Restrict(program.Pinned, reasonSpecial)
		}
	}
	markZones(in.Draft, ranges)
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
	for i, part := range p.Parts {
		if program.IsPrefixName(part.Name) && i+1 < len(p.Parts) && p.Parts[i+1].Start == part.End && (i == 0 || !p.Parts[i-1].IsPrefix) {
			part.IsPrefix, part.Falls = true, false
		}
	}
}

func markZones(p *program.Draft, ranges []textRange) {
	for i, r := range ranges {
		for _, part := range p.PartsIn(r.Range) {
			if part.End <= r.Start {
				continue
			}
			part.Zone, part.Unsplit = program.Zone(min(i+1, 255)), true
			switch r.name {
			case "sched", "lock", "softirqentry":
			case "noinstr", "cpuidle", "kprobes":
				part.NoProbes = true
			default:
				part.Restrict(program.Pinned, reasonEntry)
			}
		}
	}
}

// pinEarlyCode pins all that the entry points call. They reach the rest of the kernel by an indirect jump.
func pinEarlyCode(p *program.Draft) {
	const maxDepth = 3
	var pin func(a addr.In, depth int)
	pin = func(a addr.In, depth int) {
		part := p.PartAt(a)
		if part == nil || part.NoProbes || depth > maxDepth || part.Section.Name != ".text" && part.Section.Name != ".head.text" {
			return
		}
		part.Restrict(program.Pinned, reasonEarly)
		part.NoProbes = true
		for _, ref := range part.Refs {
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

// findSpace offers the large paddings of .text that user space cannot see. It
// ends each function's own padding at the next border of a range.
func findSpace(p *program.Draft, ranges []textRange, reserved addr.Range) {
	var borders []addr.In
	var visible addr.Range
	for _, r := range ranges {
		if borders = append(borders, r.Start, r.End); r.name == "entry" {
			visible = addr.Range{Start: r.Start &^ (hugePage - 1), End: addr.AlignUp(r.End, hugePage)}
		}
	}
	borders = append(borders, reserved.Start, reserved.End, visible.Start)
	slices.Sort(borders)
	for _, part := range p.Parts {
		limit := part.Limit
		first, _ := slices.BinarySearch(borders, part.End)
		if limit-part.End >= minSpace {
			part.Limit = addr.AlignUp(part.End, functionAlign)
		}
		if first < len(borders) {
			part.Limit = min(part.Limit, borders[first])
		}
		if part.Section.Name != ".text" {
			continue
		}
		for from := part.Limit; limit-from >= minSpace; first++ {
			r := addr.Range{Start: from, End: limit}
			if first < len(borders) {
				r.End = max(from, min(limit, borders[first]))
			}
			inRange := slices.ContainsFunc(ranges, func(t textRange) bool { return t.Overlaps(r) })
			if from = r.End; r.Size() >= minSpace && !inRange && !r.Overlaps(visible) && !r.Overlaps(reserved) {
				p.Space = append(p.Space, r)
			}
		}
	}
}
