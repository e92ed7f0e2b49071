package lift

import "github.com/gobolt/gobolt/internal/program"

// Why a function is rigid.
const (
	reasonData         program.Reason = "it has data, or bytes that nothing explains, in or beside it"
	reasonOverlap      program.Reason = "a jump or label lies inside one of its instructions"
	reasonInnerCall    program.Reason = "it calls into its own middle"
	reasonFixedBranch  program.Reason = "it has a branch that cannot be widened"
	reasonShortOperand program.Reason = "it loads from a place that must stay near"
	reasonTable        program.Reason = "the table of a switch in it is not understood"
	reasonLabelAddress program.Reason = "code computes with the address of a label in it"
	reasonInnerPointer program.Reason = "data points into its middle"
	reasonGOTDistance  program.Reason = "it holds its own distance from the GOT"
	reasonSplitStack   program.Reason = "it grows its stack through __morestack"
	reasonBundle       program.Reason = "a short jump leaves, or a jump enters, instructions that a table knows as one"
	reasonFalls        program.Reason = "it falls into its neighbour, or the neighbour into it"
	reasonShortJump    program.Reason = "a short jump ties it to a neighbour that is not free"
)

// Why a function is pinned.
const (
	reasonNoFunction      program.Reason = "it is code that no function's symbol covers"
	reasonMarker          program.Reason = "a symbol marks a place in it"
	reasonPossiblePointer program.Reason = "a number may be an address inside it, and there are no relocations to tell"
	reasonInPlace         program.Reason = "it is not free, and without relocations cannot move"
	reasonSection         program.Reason = "it lies in a section of its own"
	reasonWritable        program.Reason = "it lies in a writable section"
	reasonMarked          program.Reason = "it lies between a start and an end symbol"
	reasonRange           program.Reason = "it lies in a range of code whose start and end are taken together"
	reasonCopyable        program.Reason = "it lies in a self-contained range of code that the program may copy"
	reasonReturnAddress   program.Reason = "a table may hold its return addresses"
	reasonShortEntry      program.Reason = "it must keep its address, and its entry has no room for a jump"
	reasonPatchSite       program.Reason = "it must keep its address, and starts with nops that may be patched"
	reasonUndecodable     program.Reason = "it does not decode"
	reasonMaybeData       program.Reason = "it has bytes that may be either data or references"
	reasonRelocation      program.Reason = "it has, or is named by, a relocation that is not understood"
	reasonHalf            program.Reason = "its address is built by an instruction that does not fit its relocation"
	reasonVeneer          program.Reason = "the linker made it, to lengthen a call"
	reasonBehindVeneer    program.Reason = "a veneer leads to it"
	reasonPossible        program.Reason = "code may build its address in a way that cannot be rewritten"
	reasonRead            program.Reason = "its instructions are read as data"
	reasonArithmetic      program.Reason = "code computes with its address"
	reasonOffsets         program.Reason = "a table of offsets that is not understood may name it"
	reasonNeighbour       program.Reason = "it is tied to a function that is pinned"
	reasonSharedPads      program.Reason = "it shares landing pads with another function"
	reasonUnknownNames    program.Reason = "it is not free, and not all that names it can be rewritten"
)
