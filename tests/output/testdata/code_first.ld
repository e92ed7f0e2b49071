/* Code directly follows the headers, as with --rosegment in GNU ld 2.43 and later. */
SECTIONS {
	. = SIZEOF_HEADERS;
	.note.gnu.build-id : { *(.note.gnu.build-id) }
	.init : { KEEP(*(SORT_NONE(.init))) }
	.plt : { *(.plt) }
	.plt.got : { *(.plt.got) }
	.text : { *(.text .text.*) }
	.fini : { KEEP(*(SORT_NONE(.fini))) }
	. = ALIGN(CONSTANT(MAXPAGESIZE));
	.interp : { *(.interp) }
	.note.ABI-tag : { *(.note.ABI-tag) }
	.rela.dyn : { *(.rela.init_array .rela.fini_array .rela.got .rela.data*) }
	.rela.plt : { *(.rela.plt) }
	.rodata : { *(.rodata .rodata.*) }
	.eh_frame : { KEEP(*(.eh_frame)) }
	. = ALIGN(CONSTANT(MAXPAGESIZE));
	.init_array : { KEEP(*(.init_array)) }
	.fini_array : { KEEP(*(.fini_array)) }
	.dynamic : { *(.dynamic) }
	.data : { *(.data .data.*) }
	.bss : { *(.bss .bss.*) }
}
