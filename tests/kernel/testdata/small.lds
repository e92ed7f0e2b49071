#define BOUNDED(stem, input) __start_##stem = .; KEEP(*(input)) __stop_##stem = .;
#define ENDED(stem) .stem : ALIGN(8) { __##stem = .; *(.stem) __##stem##_end = .; }

ENTRY(startup_64)
PHDRS {
	text PT_LOAD FLAGS(5);
	data PT_LOAD FLAGS(6);
#ifdef FULL_LAYOUT
	percpu PT_LOAD FLAGS(6);
#endif
	init PT_LOAD FLAGS(7);
}
SECTIONS {
	. = 0xffffffff81000000;
#ifdef SHIFT
	.text : AT(0x1000000) { *(.text) . = ALIGN(4096) + SHIFT; } :text = 0xcccccccc
#else
	.text : AT(0x1000000) { *(.text) } :text
#endif
	_etext = .;
#ifdef FIXED_TEXT
	.unknown : { LONG(0) }
#endif
	.rodata : ALIGN(4096) {
		*(.rodata)
		. = ALIGN(8);
		BOUNDED(__jump_table, __jump_table)
		BOUNDED(static_call_sites, .static_call_sites)
		BOUNDED(static_call_tramp_key, .static_call_tramp_key)
	} :data
	.pci_fixup : ALIGN(16) { __start_pci_fixups_early = .; *(.pci_fixup) __end_pci_fixups_suspend_late = .; }
	__ksymtab : { BOUNDED(__ksymtab, __ksymtab) }
	__ksymtab_gpl : { BOUNDED(__ksymtab_gpl, __ksymtab_gpl) }
	__ksymtab_strings : { *(__ksymtab_strings) }
	__ex_table : ALIGN(16) { BOUNDED(__ex_table, __ex_table) }
#ifdef FULL_LAYOUT
	.notes : { *(.note.Xen) }
#endif
	.data : ALIGN(4096) { *(.data) }
	__bug_table : { BOUNDED(__bug_table, __bug_table) }
	.orc_header : ALIGN(4) { BOUNDED(orc_header, .orc_header) }
	.orc_unwind_ip : { BOUNDED(orc_unwind_ip, .orc_unwind_ip) }
	.orc_unwind : { BOUNDED(orc_unwind, .orc_unwind) }
#ifdef FULL_LAYOUT
	.orc_lookup : ALIGN(4) { orc_lookup = .; . += ((SIZEOF(.text) + 255) / 256 + 1) * 4; orc_lookup_end = .; }
#ifdef SHIFT
	__per_cpu_load = ALIGN(orc_lookup + 1024, 4096) + 0x200000;
#else
	__per_cpu_load = ALIGN(orc_lookup + 1024, 4096);
#endif
	.data..percpu 0 : AT(__per_cpu_load - 0xffffffff80000000) { *(.data..percpu) } :percpu
	. = __per_cpu_load + 4096;
	.init.text : AT(ADDR(.init.text) - 0xffffffff80000000) { *(.init.text) } :init
#else
	.init.text : ALIGN(4096) { *(.init.text) } :init
#endif
	.altinstr_aux : { *(.altinstr_aux) }
	.init.data : ALIGN(8) {
		BOUNDED(mcount_loc, __mcount_loc)
		BOUNDED(kprobe_blacklist, _kprobe_blacklist)
		__initcall_start = .; *(.initcall) __initcall_end = .;
		__con_initcall_start = .; *(.con_initcall) __con_initcall_end = .;
	}
	ENDED(retpoline_sites)
	ENDED(return_sites)
	ENDED(call_sites)
	ENDED(ibt_endbr_seal)
	.altinstructions : { __alt_instructions = .; *(.altinstructions) __alt_instructions_end = .; }
	.altinstr_replacement : { *(.altinstr_replacement) }
	runtime_ptr_table : ALIGN(8) { BOUNDED(runtime_ptr_table, runtime_ptr_table) }
	.smp_locks : ALIGN(4096) { __smp_locks = .; *(.smp_locks) . = ALIGN(4096); __smp_locks_end = .; }
	.bss : { __bss_start = .; *(.bss) __bss_stop = .; }
	__end_of_kernel_reserve = .;
	.brk : { __brk_base = .; . += 0x10000; __brk_limit = .; }
	_end = .;
	.init.scratch : ALIGN(4096) { *(.init.scratch) }
	/DISCARD/ : { *(.note*) }
}
