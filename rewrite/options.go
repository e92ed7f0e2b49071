package rewrite

import "io"

// Options says what Optimize does. The zero value of each tuning field is the
// best known setting, so most callers set Input, Output and Profiles only.
type Options struct {
	// Input is the ELF file to read. Output is written atomically, with the
	// input's owner, mode and extended attributes, and may name the input.
	Input, Output string
	// DebugFile, if set, is the separate debug file of a stripped input. Its symbols name the functions.
	// Without it, one is looked for as gdb does, under DebugDirs and then /usr/lib/debug.
	DebugFile string
	DebugDirs []string
	// DebugOut, if set, gets the output's separate debug file, and is put in place with the output.
	DebugOut string
	// DebugOutDir is the other way to ask for that file, which is then .build-id/xx/rest.debug in
	// this folder. None is written if the input has neither DWARF nor a debug file.
	DebugOutDir string

	// Profiles are files of execution counts, which are summed.
	Profiles []string
	// IgnoreBuildID takes from perf.data the samples of a file that has the input's name, whatever its build-id.
	IgnoreBuildID bool
	// IgnoreBranchStacks takes plain samples from a perf.data that has branch stacks too.
	IgnoreBranchStacks bool
	// PID, unless it is 0, takes from perf.data only the samples of that process and its threads.
	PID uint32
	// SampledFile is the rewrite of the input that perf.data was recorded from. It is
	// needed only if that file is not at the recorded path.
	SampledFile string

	// Shuffle moves all that can move into a random order that depends on Seed
	// alone, and fills the code left behind with traps. It needs no profile.
	Shuffle bool
	Seed    uint64

	// SkipFuncs are regular expressions. A function with a name that one of
	// them matches as a whole is left where it is. The plain name sub_ADDRESS,
	// in hexadecimal, selects the function at that address whatever it is called.
	SkipFuncs []string
	// OnlyFuncs are patterns too. If there are any, the functions that they match are rewritten,
	// whether they ran or not, and all others are left where they are. SkipFuncs overrules them.
	OnlyFuncs []string
	// OrderedFuncs are the plain names for FunctionsAsListed. That of a local function stands for all that have it.
	OrderedFuncs []string

	BlockOrder    BlockOrder
	FunctionOrder FunctionOrder
	Splitting     Splitting
	Reuse         Reuse

	// KeepLandingPads leaves exception landing pads in a function's hot fragment.
	KeepLandingPads bool
	// KeepPLTCalls leaves calls to other files going through the PLT. Without
	// it, those that ran go through the GOT directly.
	KeepPLTCalls bool
	// BindSelf makes a library call its own functions directly, so that no other file can interpose
	// them there. Weak functions, IFUNCs and the allocator's functions are left as they are.
	BindSelf bool
	// Hugify adds a start-up hook that puts the hot code on huge pages, where the
	// system has them. It implies ReuseNever.
	Hugify bool
	// HotText sets the symbols __hot_start and __hot_end, and the program's references to them, to the
	// bounds of the hot code, which gets huge pages' worth of addresses to itself. It implies ReuseNever.
	HotText bool
	// NoHugePages keeps a large file's hot code from being aligned to a huge page in the file, which takes up to 2 MiB.
	NoHugePages bool
	// MoveAll also moves the functions that the profile does not mention. With
	// it, Optimize needs no profile.
	MoveAll bool

	// StripDebug drops the debug information, which is otherwise kept true.
	StripDebug bool

	// Verify checks the output against the input before it is put in place. A difference is an error.
	Verify bool

	// Check, if set, is a command for /bin/sh that finds the finished output in the input's place, or as {}.
	// Unless it exits with 0, no file changes and the error is a *CheckError. CheckLog takes what it prints.
	Check    string
	CheckLog io.Writer

	// Report, if set, is a file that gets an HTML page about the rewrite. It is
	// written atomically, and may be none of the other files.
	Report string

	// Finish, if set, is called when all is written and nothing is in place yet. The files
	// that it returns are put in place with the output. If it fails, no file changes.
	Finish func(*Result) ([]File, error)

	// Threads is how many functions are worked on at once; 0 means one for each
	// processor. The output does not depend on it.
	Threads int
	// Progress, if set, is called as each step begins, from one goroutine.
	Progress func(Progress)
}

// BlockOrder is a way to order the blocks of a function.
type BlockOrder int

// The block orders.
const (
	BlocksByProfile BlockOrder = iota // ext-TSP
	BlocksAsInput
	BlocksReversed // all but the entry; for testing
)

// FunctionOrder is a way to order the functions that move.
type FunctionOrder int

// The function orders.
const (
	FunctionsByCalls FunctionOrder = iota // cache-directed, from the call graph
	FunctionsAsInput
	FunctionsByCount
	FunctionsAtRandom // depends on Options.Seed
	FunctionsAsListed // Options.OrderedFuncs, whether they ran or not, and then the rest as in the input
)

// Splitting says which blocks leave a function for its cold fragment.
type Splitting int

// The ways to split.
const (
	SplitAllCold  Splitting = iota // every block that never ran
	SplitColdTail                  // those of them that the block order puts last
	SplitNothing
)

// Reuse says when moved code takes the place of the old, for which some functions that
// did not run move too. That takes an x86-64 file with static relocations.
type Reuse int

// The times to reuse the old code's space.
const (
	ReuseToSavePages Reuse = iota // when more than a page of code moves
	ReuseAlways
	ReuseNever // all moved code goes to a new segment, and traps fill its old place
)
