// Package hint has the names by which a message points to an option or a function.
//
// A message is worded for callers of the Go API, and so names no flag. The command
// passes it through ForCommand, which puts its own flags and subcommands in their place.
package hint

import "strings"

// The names are written as Go's doc links are. The brackets set them apart from a file's or a symbol's name.
const (
	BindSelf      = "[Options.BindSelf]"
	DebugFile     = "[Options.DebugFile]"
	DebugOut      = "[Options.DebugOut]"
	Original      = "[AddressOptions.Original]"
	HotText       = "[Options.HotText]"
	PID           = "[Options.PID]"
	Hugify        = "[Options.Hugify]"
	IgnoreBuildID = "[Options.IgnoreBuildID]"
	SampledFile   = "[Options.SampledFile]"
	SkipFuncs     = "[Options.SkipFuncs]"
	StripDebug    = "[Options.StripDebug]"
	Timeout       = "[Workload.Timeout]"
	Except        = "[AllOptions.Except]"
	Options       = "[Options]"
	FormatGobolt  = "[FormatGobolt]"
	ViewFunctions = "[ViewFunctions]"

	Collect          = "[CollectProfile]"
	ConvertOne       = "[ConvertProfiles] on it"
	ConvertAll       = "[ConvertProfiles] on them all"
	Instrument       = "[Instrument]"
	InstrumentKernel = "[Instrument] on vmlinux"
)

// ForCommand rewords a message for users of the command.
func ForCommand(message string) string {
	return strings.NewReplacer(
		BindSelf, "--bind-self",
		DebugFile, "--debug-file",
		DebugOut, "--debug-out",
		Original, "--original",
		HotText, "--hot-text",
		PID, "--pid",
		Hugify, "--hugify",
		IgnoreBuildID, "--ignore-build-id",
		SampledFile, "--sampled-file",
		SkipFuncs, "--skip-funcs",
		StripDebug, "--strip-debug",
		Timeout, "--timeout",
		Except, "--except",
		Options, "flags",
		FormatGobolt, "--format gobolt",
		ViewFunctions, "--functions",
		Collect, "'gobolt profile collect'",
		ConvertOne, "'gobolt profile convert BINARY FILE -o OUT'",
		ConvertAll, "'gobolt profile convert BINARY FILE...'",
		InstrumentKernel, "'gobolt instrument vmlinux'",
		Instrument, "'gobolt instrument'", // after InstrumentKernel, which starts with it
	).Replace(message)
}

// EachForCommand is ForCommand for a list. The result is never nil, so its JSON form is always a list.
func EachForCommand(messages []string) []string {
	reworded := make([]string, len(messages))
	for i, message := range messages {
		reworded[i] = ForCommand(message)
	}
	return reworded
}
