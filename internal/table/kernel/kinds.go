package kernel

import (
	"errors"

	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
)

// tableKinds returns the tables of fixed-size entries that a file may have.
func tableKinds(f *input.File) []*tableKind {
	sites, bytes, functions := oneField("site", isa.Rel32, namesSite), oneField("site", isa.Rel32, namesByte), oneField("function", isa.Rel32, namesFunction)
	site, key := sites[0].fields[0], entryField{"key", 4, isa.Rel32, namesData}
	exports := []entryLayout{{size: 12, check: checkExport, fields: []entryField{
		{"value", 0, isa.Rel32, namesSymbol}, {"name", 4, isa.Rel32, namesData}, {"namespace", 8, isa.Rel32, namesData}}}}
	kinds := []*tableKind{
		exceptionTable(f),
		jumpLabels(),
		alternatives(),
		paravirtSites(),
		{name: "static call sites", where: bounded(".static_call_sites", "static_call_sites"), need: needBranch,
			layouts: []entryLayout{{size: 8, fields: []entryField{site, key}}}},
		{name: "static call trampolines", where: bounded(".static_call_tramp_key", "static_call_tramp_key"), need: needTrampoline,
			layouts: []entryLayout{{size: 8, fields: []entryField{{"trampoline", 0, isa.Rel32, namesFunction}, key}}}},
		{name: "retpoline sites", where: ended("retpoline_sites"), layouts: sites, need: needBranch},
		{name: "return sites", where: ended("return_sites"), layouts: sites, need: needBranch},
		{name: "call sites", where: ended("call_sites"), layouts: sites, need: needBranch},
		{name: "IBT seal sites", where: ended("ibt_endbr_seal"), layouts: sites, need: needBranch},
		{name: "CFI sites", where: ended("cfi_sites"), layouts: sites, need: needBranch},
		{name: "CFI traps", where: bounded("__kcfi_traps", "__kcfi_traps"), layouts: sites, need: needTypeCheck},
		{name: "lock prefixes", where: ended("smp_locks"), layouts: bytes, padded: true},
		{name: "bug table", where: bounded("__bug_table", "__bug_table"), need: needBranch, layouts: []entryLayout{
			{size: 6, fields: []entryField{site}, numbers: []entryNumber{{"flags", 4, 2}}},
			{size: 8, fields: []entryField{site}, numbers: []entryNumber{{"flags", 4, 2}}},
			{size: 12, fields: []entryField{site, {"file", 4, isa.Rel32, namesData}}, numbers: []entryNumber{{"line", 8, 2}, {"flags", 10, 2}}},
		}},
		{name: "mcount sites", where: bounded("__mcount_loc", "mcount_loc"), layouts: oneField("site", isa.Abs64, namesSite),
			padded: true, sorted: true, need: needFirstCall},
		{name: "patchable entries", where: tablePlace{section: PatchableEntries}, layouts: oneField("site", isa.Abs64, namesByte), padded: true},
		{name: "exported symbols", where: bounded("__ksymtab", "__ksymtab"), layouts: exports},
		{name: "exported GPL symbols", where: bounded("__ksymtab_gpl", "__ksymtab_gpl"), layouts: exports},
		{name: "initcalls", where: tablePlace{start: "__initcall_start", stop: "__initcall_end"}, layouts: functions},
		{name: "console initcalls", where: tablePlace{start: "__con_initcall_start", stop: "__con_initcall_end"}, layouts: functions},
		{name: "PCI fixups", where: tablePlace{section: ".pci_fixup"}, layouts: []entryLayout{{size: 16,
			fields:  []entryField{{"hook", 12, isa.Rel32, namesFunction}},
			numbers: []entryNumber{{"vendor", 0, 2}, {"device", 2, 2}, {"class", 4, 4}, {"shift", 8, 4}}}}},
		{name: "kprobe blacklist", where: bounded("_kprobe_blacklist", "kprobe_blacklist"), layouts: oneField("function", isa.Abs64, namesFunction),
			need: needNoProbes},
	}
	for _, name := range runtimeConstants(f) {
		kinds = append(kinds, &tableKind{name: "run-time constant " + name, where: tablePlace{section: name}, layouts: bytes})
	}
	return kinds
}

func oneField(name string, form isa.Field, role role) []entryLayout {
	return []entryLayout{{size: form.Size(), fields: []entryField{{name, 0, form, role}}}}
}

func checkExport(f *input.File, e entry) error {
	name := e.address(1)
	if s := f.SectionAt(name); s == nil || s.IsCode() {
		return errors.New("has no name")
	}
	return nil
}
