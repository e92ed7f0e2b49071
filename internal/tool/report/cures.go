package report

import (
	"strings"

	"github.com/gobolt/gobolt/internal/program"
)

// cures say what a user can do about each reason. A pattern is how a reason
// starts; what follows a * is how it ends. Text between backquotes is code.
var cures = []struct {
	patterns []string
	cure     string
}{
	{[]string{"it was asked to be skipped"},
		"Take it out of `--skip-funcs`."},
	{[]string{"a number may be an address inside it", "it is not free, and without relocations"},
		"Link with `-Wl,--emit-relocs` (a kernel with `--emit-relocs`), and optimize before stripping."},
	{[]string{"it is not free, and not all that names it"},
		"Link with `-Wl,--emit-relocs`, and optimize before stripping. If you did, assembly names it without a relocation: give it a global symbol and a section of its own."},
	{[]string{"it has data, or bytes that nothing explains", "it has bytes that may be either data"},
		"Move constants from the code to `.rodata`, and give each assembly function its `.type` and `.size`."},
	{[]string{"it does not decode"},
		"If it holds data, move that to `.rodata`. If it is all instructions, gobolt lacks one: `gobolt inspect --disassemble` shows where, for a bug report."},
	{[]string{"a jump or label lies inside one of its instructions"},
		"Jump to whole instructions only: write both forms out in place of skipping a prefix such as `lock`."},
	{[]string{"it calls into its own middle"},
		"Make the inner routine a function with its own symbol. If it is an inline retpoline, compile with `-mindirect-branch=thunk`."},
	{[]string{"it has a branch that cannot be widened"},
		"Replace branches that have only a short form, such as `loop` and `jrcxz`, with a comparison and an ordinary branch."},
	{[]string{"it loads from a place that must stay near"},
		"Put the constant in `.rodata` and reach it with `adrp`. Avoid literal pools and `-mcmodel=tiny`."},
	{[]string{"the table of a switch in it", "a table of offsets that is not understood"},
		"Compile the file with `-fno-jump-tables`. In assembly, make the table one of plain addresses."},
	{[]string{"code computes with the address of a label", "data points into its middle"},
		"Use a `switch`, or a table of plain label addresses, in place of distances between labels. Give each other entry point a function symbol."},
	{[]string{"code computes with its address", "it is named by its distance from another function"},
		"Name each function by its own symbol, not as another's address plus a distance."},
	{[]string{"it holds its own distance from the GOT", "its address is built by an instruction", "code may build its address"},
		"Compile with the default code model, `-mcmodel=small`. In assembly, load addresses with the usual sequence and its relocations."},
	{[]string{"it grows its stack through __morestack"},
		"Compile without `-fsplit-stack`, or mark the function `__attribute__((no_split_stack))`."},
	{[]string{"it falls into its neighbour"},
		"End the first function with a jump or a return. After a call that never returns, add `__builtin_trap()`."},
	{[]string{"a short jump ties it to a neighbour", "it is tied to a function that is pinned"},
		"Cure the neighbour, which `gobolt inspect --functions` lists beside it, or part the two with `-ffunction-sections`."},
	{[]string{"it is code that no function's symbol covers"},
		"Optimize before stripping. In assembly, give it a symbol with `.type NAME, @function` and `.size`."},
	{[]string{"a symbol marks a place in it"},
		"If nothing needs the symbol's address, make it a local label, which starts with `.L`."},
	{[]string{"it lies in a section of its own", "it lies between a start and an end symbol"},
		"If nothing depends on where it lies, let it go to `.text`: drop its `section` attribute or its rule in the linker script. Start-up code in `.init` and `.fini` needs no cure."},
	{[]string{"it lies in a writable section"},
		"Unless it changes itself, put it in `.text`, and link without `-N`."},
	{[]string{"its instructions are read as data"},
		"Have the code that reads it use a copy in `.rodata`, or move the hot work to a function that nothing reads."},
	{[]string{"its address is also that of data", "something names the padding beside it"},
		"A label for data or for a boundary touches it. Move that label to a section of its own, or give it a `.type` and a `.size`."},
	{[]string{"it has, or is named by, a relocation", "a relocation of an unknown type"},
		"Find the relocation with `readelf -r`, and name the function by a plain pointer or call. If a compiler made it, report its type as a bug in gobolt."},
	{[]string{"the linker made it, to lengthen a call", "a veneer leads to it", "the file is too large for its jumps"},
		"Bring the code within reach of a direct call: link with `-ffunction-sections -Wl,--gc-sections`, or move cold code to a library."},
	{[]string{"it shares landing pads"},
		"Compile without `-fbasic-block-sections` and `-fsplit-machine-functions`, or with `-fno-reorder-blocks-and-partition`. gobolt does the splitting."},
	{[]string{"its unwind rules cannot be carried", "its exception table cannot be read"},
		"Look at its entry with `gobolt inspect --eh-frame`. Use plain `.cfi` directives that do not depend on the address, or let a compiler write the tables."},
	{[]string{"its unwind entries overlap", "it shares an unwind entry"},
		"Give each function exactly one `.cfi_startproc` and `.cfi_endproc`."},
	{[]string{"it returns from signal handlers"},
		"None is needed: unwinders know this short routine by its form."},
	{[]string{"the loader relocates its"},
		"Compile with `-fPIC`, and link with `-Wl,-z,text` to find the text relocations that remain."},
	{[]string{"its block map is too old"},
		"Compile with a newer clang, or without the basic-block address map."},
	{[]string{"a block of its block map", "its block map reaches"},
		"Compile the file without the basic-block address map, or move its inline assembly to another function."},
	{[]string{"section *names a place inside it"},
		"Compile the file without `-fpatchable-function-entry`, or mark the function `__attribute__((patchable_function_entry(0)))`."},
	{[]string{"section *names it"},
		"gobolt does not know that section's format. Build without the feature that makes it, or remove it with `objcopy --remove-section` if nothing reads it."},
	{[]string{"it branches in a way that no probe may count"},
		"Compile with `-march=armv8.1-a` or `-moutline-atomics`, so that it has no exclusive loads and stores."},
	{[]string{"a table in *that is not known names it"},
		"Turn off the kernel option that makes this table, or report the section so that gobolt can learn it."},
	{[]string{"a short jump label leads"},
		"Compile with `-fno-reorder-blocks-and-partition`, and keep each jump label's target in its own function."},
	{[]string{"a short jump leaves, or a jump enters", "a table names bytes that reach past its end", "a table ties it to bytes"},
		"Keep each patched sequence, such as an `ALTERNATIVE`, inside one function, with whole instructions and no jump into or out of it."},
	{[]string{"it lies in a range of code whose start", "it lies in a self-contained range", "a table may hold its return addresses"},
		"None is safe if the program does use its code in that way. If it does not, put the functions apart with `-ffunction-sections`, and link with `-Wl,--emit-relocs`."},
	{[]string{"it must keep its address, and"},
		"Link with `-Wl,--emit-relocs`, and optimize before stripping."},
	{[]string{"it signs its return address with", "its unwind rules name the instruction that signs"},
		"Compile with `-mbranch-protection=pac-ret`, without `+pc`."},
	{[]string{"it must stay below"},
		"Link with `-Wl,--emit-relocs`, and use `etext` only to tell whether an address is code."},
	{[]string{"it is entry code or a thunk", "the kernel copies or patches it", "it runs before the kernel is at its address"},
		"None is safe: the kernel depends on where this code lies. Work that it does can move to an ordinary function."},
}

const generalCure = "Look at it with `gobolt inspect --disassemble`, and move its hot work to a function in plain compiled code."

func cureFor(reason program.Reason) string {
	for _, c := range cures {
		for _, pattern := range c.patterns {
			if matches(pattern, reason) {
				return c.cure
			}
		}
	}
	return generalCure
}

func matches(pattern string, reason program.Reason) bool {
	start, end, _ := strings.Cut(pattern, "*")
	return strings.HasPrefix(string(reason), start) && strings.HasSuffix(string(reason), end)
}
