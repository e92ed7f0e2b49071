package kernel

import (
	"fmt"
	"slices"
	"sort"
	"strings"
)

// The tables that the walk, the shares or the order of entries treat specially.
const (
	exceptions   = "__ex_table"
	staticCalls  = "static_call_sites"
	jumpLabels   = "__jump_table"
	alternatives = ".altinstructions"
	bugs         = "__bug_table"
	mcounts      = "mcount_loc"
)

// entry is what one entry of a table says, with all distances resolved.
type entry struct {
	at     uint64
	site   uint64    // the code that it is about
	target uint64    // the code to which it may send control, or 0
	rest   [2]uint64 // all else, which must not change
}

// format describes a table.
type format struct {
	name, start, stop string
	sizes             []uint64 // of an entry, in the layouts that are known
	read              func(m *image, at, size uint64) entry
	// pointers is set if entries name functions or data, in a fixed order, rather than instructions.
	pointers bool
}

func formats(m *image) []format {
	rel := func(m *image, at, _ uint64) entry { return entry{site: m.rel(at)} }
	abs := func(m *image, at, _ uint64) entry { return entry{site: m.u64(at)} }
	keyed := func(m *image, at, _ uint64) entry { return entry{site: m.rel(at), rest: [2]uint64{m.rel(at + 4)}} }
	export := func(m *image, at, _ uint64) entry {
		return entry{site: m.rel(at), rest: [2]uint64{m.rel(at + 4), m.rel(at + 8)}}
	}
	all := []format{
		{exceptions, "__start___ex_table", "__stop___ex_table", []uint64{12}, func(m *image, at, _ uint64) entry {
			const zeroPad = 20 // its handler takes the length of the load from the fixup's distance
			e := entry{site: m.rel(at), target: m.rel(at + 4), rest: [2]uint64{uint64(m.u32(at + 8))}}
			if byte(e.rest[0]) == zeroPad {
				e.rest[1] = e.target - e.site
			}
			return e
		}, false},
		{staticCalls, "__start_static_call_sites", "__stop_static_call_sites", []uint64{8}, keyed, false},
		{jumpLabels, "__start___jump_table", "__stop___jump_table", []uint64{16}, func(m *image, at, _ uint64) entry {
			return entry{site: m.rel(at), target: m.rel(at + 4), rest: [2]uint64{at + 8 + m.u64(at+8)}}
		}, false},
		{alternatives, "__alt_instructions", "__alt_instructions_end", []uint64{14, 12, 13}, func(m *image, at, size uint64) entry {
			data := m.from(at)
			features := uint64(m.u32(at+8)) & (1<<(8*(size-10)) - 1)
			return entry{site: m.rel(at), target: m.rel(at + 4), rest: [2]uint64{features, uint64(data[size-2])<<8 | uint64(data[size-1])}}
		}, false},
		{".parainstructions", "__parainstructions", "__parainstructions_end", []uint64{16}, func(m *image, at, _ uint64) entry {
			return entry{site: m.u64(at), rest: [2]uint64{uint64(m.u32(at+8) & 0xffff)}}
		}, false},
		{bugs, "__start___bug_table", "__stop___bug_table", []uint64{12, 6}, func(m *image, at, size uint64) entry {
			e := entry{site: m.rel(at), rest: [2]uint64{uint64(m.u32(at+size-4) >> 16)}}
			if size == 12 {
				e.rest = [2]uint64{e.rest[0] | uint64(m.u32(at+8))<<16, m.rel(at + 4)}
			}
			return e
		}, false},
		{mcounts, "__start_mcount_loc", "__stop_mcount_loc", []uint64{8}, abs, false},
		{"static_call_tramp_key", "__start_static_call_tramp_key", "__stop_static_call_tramp_key", []uint64{8}, keyed, true},
		{"__ksymtab", "__start___ksymtab", "__stop___ksymtab", []uint64{12}, export, true},
		{"__ksymtab_gpl", "__start___ksymtab_gpl", "__stop___ksymtab_gpl", []uint64{12}, export, true},
		{"initcalls", "__initcall_start", "__initcall_end", []uint64{4}, rel, true},
		{"console initcalls", "__con_initcall_start", "__con_initcall_end", []uint64{4}, rel, true},
		{".pci_fixup", "__start_pci_fixups_early", "__end_pci_fixups_suspend_late", []uint64{16}, func(m *image, at, _ uint64) entry {
			return entry{site: m.rel(at + 12), rest: [2]uint64{m.u64(at), uint64(m.u32(at + 8))}}
		}, true},
		{"kprobe_blacklist", "__start_kprobe_blacklist", "__stop_kprobe_blacklist", []uint64{8}, abs, true},
	}
	for _, name := range []string{"retpoline_sites", "return_sites", "call_sites", "ibt_endbr_seal", "cfi_sites", "smp_locks"} {
		all = append(all, format{"." + name, "__" + name, "__" + name + "_end", []uint64{4}, rel, false})
	}
	for _, s := range m.symbols {
		if name, _ := strings.CutPrefix(s.Name, "__start_"); name != s.Name && strings.HasPrefix(name, "runtime_") {
			all = append(all, format{name, s.Name, "__stop_" + name, []uint64{4}, rel, false})
		}
	}
	return all
}

// entries reads a table in the first layout by which all sites lie in code.
func (f format) entries(m *image) ([]entry, error) {
	extent := m.between(f.start, f.stop)
	if uint64(len(m.bytesIn(extent))) != extent.end-extent.start {
		return nil, fmt.Errorf("%s..%s is not loaded", f.start, f.stop)
	}
	for _, size := range f.sizes {
		var entries []entry
		for at := extent.start; at+size <= extent.end; at += size {
			if e := f.read(m, at, size); e.site != 0 && e.site != at { // else padding
				e.at = at
				entries = append(entries, e)
			}
		}
		stray := slices.ContainsFunc(entries, func(e entry) bool { return !m.isCode(e.site) })
		if (extent.end-extent.start)%size == 0 && (!stray || len(f.sizes) == 1) {
			return entries, nil
		}
	}
	return nil, fmt.Errorf("no layout fits its %d bytes", extent.end-extent.start)
}

func (e entry) siteLength() uint64        { return e.rest[1] >> 8 }
func (e entry) replacementLength() uint64 { return e.rest[1] & 0xff }
func (e entry) isWarning() bool           { return e.rest[0]&1 != 0 }

type orcRow [6]byte

// orcTable is the two parallel arrays.
type orcTable struct {
	starts []uint64
	rows   []byte
}

func readORC(m *image) (orcTable, error) {
	table := orcTable{rows: m.bytesIn(m.between("__start_orc_unwind", "__stop_orc_unwind"))}
	ips := m.between("__start_orc_unwind_ip", "__stop_orc_unwind_ip")
	for at := ips.start; at < ips.end; at += 4 {
		table.starts = append(table.starts, m.rel(at))
	}
	if len(table.rows) != len(table.starts)*len(orcRow{}) {
		return orcTable{}, fmt.Errorf("%d addresses for %d bytes of rows", len(table.starts), len(table.rows))
	}
	if !slices.IsSorted(table.starts) {
		return table, fmt.Errorf("not sorted")
	}
	return table, nil
}

func (o orcTable) at(address uint64) orcRow {
	i := sort.Search(len(o.starts), func(i int) bool { return o.starts[i] > address }) - 1
	if i < 0 {
		return orcRow{}
	}
	return orcRow(o.rows[i*len(orcRow{}):])
}
