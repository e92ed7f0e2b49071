package reason

// group is the reasons that have one cure, with their sentences.
type group struct {
	sentences map[Reason]string
	cure      string
}

// table has every reason. A %s in a sentence stands for a section's name, and text between backquotes is code.
var table = []group{
	{map[Reason]string{
		DataInCode:      "it has data, or bytes that nothing explains, in or beside it",
		DataOrReference: "it has bytes that may be either data or references",
	}, "Move constants from the code to `.rodata`, and give each assembly function its `.type` and `.size`."},
	{map[Reason]string{
		OverlappingInstructions: "a jump or label lies inside one of its instructions",
	}, "Jump to whole instructions only: write both forms out in place of skipping a prefix such as `lock`."},
	{map[Reason]string{
		InnerCall: "it calls into its own middle",
	}, "Make the inner routine a function with its own symbol. If it is an inline retpoline, compile with `-mindirect-branch=thunk`."},
	{map[Reason]string{
		ShortOnlyBranch: "it has a branch that cannot be widened",
	}, "Replace branches that have only a short form, such as `loop` and `jrcxz`, with a comparison and an ordinary branch."},
	{map[Reason]string{
		NearLiteral: "it loads from a place that must stay near",
	}, "Put the constant in `.rodata` and reach it with `adrp`. Avoid literal pools and `-mcmodel=tiny`."},
	{map[Reason]string{
		UnknownJumpTable:   "the table of a switch in it is not understood",
		UnknownOffsetTable: "a table of offsets that is not understood may name it",
	}, "Compile the file with `-fno-jump-tables`. In assembly, make the table one of plain addresses."},
	{map[Reason]string{
		LabelArithmetic: "code computes with the address of a label in it",
		InnerPointer:    "data points into its middle",
	}, "Use a `switch`, or a table of plain label addresses, in place of distances between labels. Give each other entry point a function symbol."},
	{map[Reason]string{
		GOTDistance:          "it holds its own distance from the GOT",
		MismatchedRelocation: "its address is built by an instruction that does not fit its relocation",
		BuiltAddress:         "code may build its address in a way that cannot be rewritten",
	}, "Compile with the default code model, `-mcmodel=small`. In assembly, load addresses with the usual sequence and its relocations."},
	{map[Reason]string{
		SplitStack: "it grows its stack through __morestack",
	}, "Compile without `-fsplit-stack`, or mark the function `__attribute__((no_split_stack))`."},
	{map[Reason]string{
		BundleCrossed:  "a short jump leaves, or a jump enters, instructions that a table knows as one",
		TableNamesData: "a table ties it to bytes that are not known to be instructions",
		TableOverrun:   "a table names bytes that reach past its end",
	}, "Keep each patched sequence, such as an `ALTERNATIVE`, inside one function, with whole instructions and no jump into or out of it."},
	{map[Reason]string{
		FallsThrough: "it falls into its neighbour, or the neighbour into it",
	}, "End the first function with a jump or a return. After a call that never returns, add `__builtin_trap()`."},
	{map[Reason]string{
		ShortJump:       "a short jump ties it to a neighbour that is not free",
		PinnedNeighbour: "it is tied to a function that is pinned",
	}, "Cure the neighbour, which `gobolt inspect --functions` lists beside it, or part the two with `-ffunction-sections`."},
	{map[Reason]string{
		NoSymbol: "it is code that no function's symbol covers",
	}, "Optimize before stripping. In assembly, give it a symbol with `.type NAME, @function` and `.size`."},
	{map[Reason]string{
		MarkedPlace: "a symbol marks a place in it",
	}, "If nothing needs the symbol's address, make it a local label, which starts with `.L`."},
	{map[Reason]string{
		PossiblePointer: "a number may be an address inside it, and there are no relocations to tell",
		CannotMove:      "it is not free, and without relocations cannot move",
	}, "Link with `-Wl,--emit-relocs` (a kernel with `--emit-relocs`), and optimize before stripping. Build a Go program with `-buildmode=pie`."},
	{map[Reason]string{
		OwnSection:     "it lies in a section of its own",
		BetweenSymbols: "it lies between a start and an end symbol",
	}, "If nothing depends on where it lies, let it go to `.text`: drop its `section` attribute or its rule in the linker script. Start-up code in `.init` and `.fini` needs no cure."},
	{map[Reason]string{
		WritableSection: "it lies in a writable section",
	}, "Unless it changes itself, put it in `.text`, and link without `-N`."},
	{map[Reason]string{
		CodeRange:          "it lies in a range of code whose start and end are taken together",
		CopyableRange:      "it lies in a self-contained range of code that the program may copy",
		ReturnAddressTable: "a table may hold its return addresses",
	}, "None is safe if the program does use its code in that way. If it does not, put the functions apart with `-ffunction-sections`, and link with `-Wl,--emit-relocs`."},
	{map[Reason]string{
		ShortEntry: "it must keep its address, and its entry has no room for a jump",
		PatchSite:  "it must keep its address, and starts with nops that may be patched",
	}, "Link with `-Wl,--emit-relocs`, and optimize before stripping."},
	{map[Reason]string{
		Undecodable: "it does not decode",
	}, "If it holds data, move that to `.rodata`. If it is all instructions, gobolt lacks one: `gobolt inspect --disassemble` shows where, for a bug report."},
	{map[Reason]string{
		UnknownRelocation:     "it has, or is named by, a relocation that is not understood",
		UnknownRelocationType: "a relocation of an unknown type names it",
	}, "Find the relocation with `readelf -r`, and name the function by a plain pointer or call. If a compiler made it, report its type as a bug in gobolt."},
	{map[Reason]string{
		Veneer:       "the linker made it, to lengthen a call",
		BehindVeneer: "a veneer leads to it",
		OutOfReach:   "the file is too large for its jumps to reach from a new place",
	}, "Bring the code within reach of a direct call: link with `-ffunction-sections -Wl,--gc-sections`, or move cold code to a library."},
	{map[Reason]string{
		ReadAsData: "its instructions are read as data",
	}, "Have the code that reads it use a copy in `.rodata`, or move the hot work to a function that nothing reads."},
	{map[Reason]string{
		AddressArithmetic: "code computes with its address",
		NamedByOffset:     "it is named by its distance from another function",
	}, "Name each function by its own symbol, not as another's address plus a distance."},
	{map[Reason]string{
		SharedLandingPads: "it shares landing pads with another function",
	}, "Compile without `-fbasic-block-sections` and `-fsplit-machine-functions`, or with `-fno-reorder-blocks-and-partition`. gobolt does the splitting."},
	{map[Reason]string{
		UnknownReferences: "it is not free, and not all that names it can be rewritten",
	}, "Link with `-Wl,--emit-relocs`, and optimize before stripping. If you did, assembly names it without a relocation: give it a global symbol and a section of its own."},
	{map[Reason]string{
		SignsWithAddress:    "it signs its return address with the address of an instruction in it",
		SignerInUnwindRules: "its unwind rules name the instruction that signs its return address",
	}, "Compile with `-mbranch-protection=pac-ret`, without `+pc`."},
	{map[Reason]string{
		NamedAsData:  "its address is also that of data, or of a boundary",
		NamedPadding: "something names the padding beside it",
	}, "A label for data or for a boundary touches it. Move that label to a section of its own, or give it a `.type` and a `.size`."},
	{map[Reason]string{
		ShortJumpLabel: "a short jump label leads from one function into another",
	}, "Compile with `-fno-reorder-blocks-and-partition`, and keep each jump label's target in its own function."},
	{map[Reason]string{
		KernelEntry:   "it is entry code or a thunk, whose very address matters",
		KernelPatched: "the kernel copies or patches it, or counts on its alignment",
		KernelEarly:   "it runs before the kernel is at its address",
	}, "None is safe: the kernel depends on where this code lies. Work that it does can move to an ordinary function."},
	{map[Reason]string{
		OldBlockMap: "its block map is too old to describe another order",
	}, "Compile with a newer clang, or without the basic-block address map."},
	{map[Reason]string{
		BlockMapFlow:   "a block of its block map has control flow inside",
		SharedBlockMap: "its block map reaches into a neighbour",
	}, "Compile the file without the basic-block address map, or move its inline assembly to another function."},
	{map[Reason]string{
		TextRelocation:          "the loader relocates its bytes",
		RelocatedExceptionTable: "the loader relocates its exception table",
	}, "Compile with `-fPIC`, and link with `-Wl,-z,text` to find the text relocations that remain."},
	{map[Reason]string{
		UnmovableUnwindRules: "its unwind rules cannot be carried to another address",
		BadExceptionTable:    "its exception table cannot be read",
	}, "Look at its entry with `gobolt inspect --eh-frame`. Use plain `.cfi` directives that do not depend on the address, or let a compiler write the tables."},
	{map[Reason]string{
		OverlappingUnwindEntries: "its unwind entries overlap",
		SharedUnwindEntry:        "it shares an unwind entry with a neighbour",
	}, "Give each function exactly one `.cfi_startproc` and `.cfi_endproc`."},
	{map[Reason]string{
		SignalReturn: "it returns from signal handlers",
	}, "None is needed: unwinders know this short routine by its form."},
	{map[Reason]string{
		MaybeEtext:      "it must stay below what may be etext, which cannot be rewritten",
		ReadToEtext:     "it must stay below etext, up to which the program may read or remap its code",
		EtextStartsData: "it must stay below etext, which the program also takes for the start of its data",
	}, "Link with `-Wl,--emit-relocs`, and use `etext` only to tell whether an address is code."},
	{map[Reason]string{
		ExclusiveAccess: "it branches in a way that no probe may count, between an exclusive load and its store",
	}, "Compile with `-march=armv8.1-a` or `-moutline-atomics`, so that it has no exclusive loads and stores."},
	{map[Reason]string{
		Assembly:    "it is assembly, in which Go's runtime may count on any distance",
		Checksummed: "it is part of Go's FIPS 140 module, which has a checksum",
	}, "None is needed: it moves as a whole."},
	{map[Reason]string{
		Foreign: "it is code of another language in a Go program",
	}, "Link that code as a shared library, and optimize the library."},
	{map[Reason]string{
		Skipped: "it was asked to be skipped",
	}, "Take it out of `--skip-funcs`."},
	{map[Reason]string{
		PatchableInner: "section __patchable_function_entries names a place inside it",
	}, "Compile the file without `-fpatchable-function-entry`, or mark the function `__attribute__((patchable_function_entry(0)))`."},
	{map[Reason]string{
		namedBySection: "section %s names it",
	}, "gobolt does not know that section's format. Build without the feature that makes it, or remove it with `objcopy --remove-section` if nothing reads it."},
	{map[Reason]string{
		unknownKernelTable: "a table in %s that is not known names it",
	}, "Turn off the kernel option that makes this table, or report the section so that gobolt can learn it."},
}
