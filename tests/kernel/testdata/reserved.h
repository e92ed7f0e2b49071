// Defines the borders of the reserved space as offsets from .Lroom.
#ifdef RESERVED_START
	.globl __bolt_reserved_start
	.set __bolt_reserved_start, .Lroom + RESERVED_START
#endif
#ifdef RESERVED_END
	.globl __bolt_reserved_end
	.set __bolt_reserved_end, .Lroom + RESERVED_END
#endif
