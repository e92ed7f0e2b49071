package main

import (
	"slices"

	"github.com/gobolt/gobolt/rewrite"
)

// settings is a parsed command line.
type settings struct {
	operands      []string
	help, version bool
	manual        bool
	// afterDashes are the arguments after "--". operands has them too, but for the empty ones.
	afterDashes []string
	// given are the flags on the line, each once, in order.
	given []flag
	// spelled has each of them as --name or --name=value, as often as it was given.
	spelled []string

	// options lacks what rewriteOptions derives from the other fields.
	options rewrite.Options
	stats   string
	test    string

	// workload lacks its standard files.
	workload    rewrite.Workload
	application application
	// instrumentation lacks what instrumentOptions takes from options.
	instrumentation rewrite.InstrumentOptions

	splitFunctions, splitAllCold, splitEH, lite bool

	// lists are the files of functions' names that were read.
	lists []string

	// format is that of a profile to write.
	format rewrite.ProfileFormat

	inspection inspection
	addresses  rewrite.AddressOptions
	comparing  comparing
	covering   covering
	llvmBolt   llvmBoltSettings
	showing    showing
	// quiet is merge-fdata's -q.
	quiet bool
}

// has reports whether the line has the flag of that name.
func (s *settings) has(name string) bool {
	return slices.ContainsFunc(s.given, func(f flag) bool { return f.name == name })
}

// flagGroup is a set of flags that commands take together. Groups are bits.
type flagGroup uint

const (
	rewriteFlags flagGroup = 1 << iota
	outputFlags
	namesFlags
	dataFlags
	shuffleFlags
	bisectFlags
	optimizeFlags
	trainFlags
	instrumentFlags
	// llvm-bolt's form honours its own flags, names the hints in a warning, and refuses the rest.
	llvmBoltFlags
	aggregateFlags
	hintFlags
	refusedFlags
	mergeFdataFlags
	helpFlags
	tuningFlags
	samplingFlags
	showFlags
	calleeFlags
	formatFlags
	profileFlags
	inspectFlags
	addressFlags
	compareFlags
	coverFlags
	threadFlags
	// Every command takes the common flags.
	commonFlags
)

// flag is one row of flagTable.
type flag struct {
	name, alias string
	value       string // what help calls the value; empty for a boolean
	group       flagGroup
	help        string
	set         func(value string) error
}

// flagTable lists every flag of every command, bound to s.
func flagTable(s *settings) []flag {
	o := &s.options
	// One order of blocks, and one of the call graph, stand in for all of llvm-bolt's.
	blockOrders := []choice[rewrite.BlockOrder]{
		{"none", rewrite.BlocksAsInput},
		{"reverse", rewrite.BlocksReversed},
		{"ext-tsp", rewrite.BlocksByProfile},
		{"cache+", rewrite.BlocksByProfile},
		{"cache", rewrite.BlocksByProfile},
		{"normal", rewrite.BlocksByProfile},
		{"branch-predictor", rewrite.BlocksByProfile},
	}
	functionOrders := []choice[rewrite.FunctionOrder]{
		{"none", rewrite.FunctionsAsInput},
		{"exec-count", rewrite.FunctionsByCount},
		{"hfsort", rewrite.FunctionsByCalls},
		{"hfsort+", rewrite.FunctionsByCalls},
		{"cdsort", rewrite.FunctionsByCalls},
		{"pettis-hansen", rewrite.FunctionsByCalls},
		{"random", rewrite.FunctionsAtRandom},
		{"user", rewrite.FunctionsAsListed},
	}
	profileFormats := []choice[rewrite.ProfileFormat]{
		{"fdata", rewrite.FormatFdata},
		{"yaml", rewrite.FormatYAML},
		{"gobolt", rewrite.FormatGobolt},
		{"lcov", rewrite.FormatLcov},
		{"cobertura", rewrite.FormatCobertura},
		{"pprof", rewrite.FormatPprof},
		{"callgrind", rewrite.FormatCallgrind},
		{"drcov", rewrite.FormatDrcov},
	}
	hooks := []choice[rewrite.Hook]{
		{"entry_point", rewrite.HookEntryPoint},
		{"init", rewrite.HookInit},
		{"init_array", rewrite.HookInitArray},
	}
	return slices.Concat(s.inspection.flags(), s.application.flags(), workloadTable(&s.workload), addressTable(s), []flag{
		{"o", "output", "OUT", outputFlags, "the file to write; may name the input", setPath(&o.Output)},
		{"data", "b", "PROFILE", dataFlags, "a profile in any format, such as perf.data or pprof; several are summed", addPath(&o.Profiles)},
		{"ignore-build-id", "", "", samplingFlags, "take perf.data's samples of a file of the same name, whatever its build-id", setBool(&o.IgnoreBuildID)},
		{"sampled-file", "", "FILE", samplingFlags, "the optimized file that was sampled, if it has moved", setPath(&o.SampledFile)},
		{"pid", "", "PID", samplingFlags, "take only this process's samples from perf.data", setPID(&o.PID)},
		{"check", "", "COMMAND", optimizeFlags, "write nothing unless this shell command succeeds with the output in the input's place", setCommand(&o.Check)},
		{"test", "", "COMMAND", bisectFlags, "a shell command that exits with 0 if the input, or {}, works", setCommand(&s.test)},
		{"shuffle", "", "SEED", shuffleFlags, "move all code at random, to test gobolt", setShuffle(o)},
		{"stats", "", "FILE", outputFlags, "write figures as JSON; - is standard output", setPath(&s.stats)},
		{"report", "", "FILE", optimizeFlags, "write an HTML page that shows what changed, and what was held back", setPath(&o.Report)},
		{"skip-funcs", "", "REGEX,...", rewriteFlags, "leave functions whose whole name matches", addPatterns(&o.SkipFuncs)},
		{"funcs", "", "REGEX,...", rewriteFlags, "rewrite only the functions whose whole name matches", addPatterns(&o.OnlyFuncs)},
		{"funcs-file", "", "FILE", rewriteFlags, "as --funcs, with one pattern to a line", s.listFile(addPattern(&o.OnlyFuncs))},
		{"debug-file", "", "FILE", namesFlags, "take the names of a stripped input's functions from this file", setPath(&o.DebugFile)},
		{"debug-dir", "", "DIR", namesFlags, "look for debug files under this folder, before /usr/lib/debug", addPath(&o.DebugDirs)},
		{"debug-out", "", "FILE", optimizeFlags, "write the output's debug file; in a folder, under its build-id", setFileOrFolder(&o.DebugOut, &o.DebugOutDir)},
		{"strip-debug", "", "", rewriteFlags, "drop the debug information, which is otherwise kept true", setBool(&o.StripDebug)},
		{"verify", "", "", rewriteFlags, "check the output as 'gobolt verify' does, before it is put in place", setBool(&o.Verify)},
		{"update-debug-sections", "", "", rewriteFlags, "llvm-bolt's flag; has no effect, as this is the default", setBool(new(bool))},
		{"threads", "thread-count", "N", rewriteFlags, "how many threads work; 0 is one a processor", setThreads(&o.Threads)},

		{"instrumentation-file", "", "FILE", instrumentFlags, "where the counts go; the default is OUT.profile", setPath(&s.instrumentation.ProfileFile)},
		{"instrumentation-file-append-pid", "", "", instrumentFlags, "count into FILE.PID.fdata", setBool(&s.instrumentation.AppendPID)},
		{"runtime-lib-init-hook", "", "HOOK", instrumentFlags, "the first start-up hook to try: " + choiceNames(hooks), setChoice(&s.instrumentation.Hook, hooks)},

		{"reorder-blocks", "", "ORDER", tuningFlags, choiceNames(blockOrders), setChoice(&o.BlockOrder, blockOrders)},
		{"reorder-functions", "", "ORDER", tuningFlags, choiceNames(functionOrders), setChoice(&o.FunctionOrder, functionOrders)},
		{"function-order", "", "FILE", tuningFlags, "the functions to put first, one to a line; implies --reorder-functions=user", s.listFile(addName(&o.OrderedFuncs))},
		{"split-functions", "", "", tuningFlags, "move cold blocks out of their functions", setSplit(&s.splitFunctions)},
		{"split-all-cold", "", "", tuningFlags, "when splitting, move every cold block", setBool(&s.splitAllCold)},
		{"split-eh", "", "", tuningFlags, "when splitting, move cold landing pads too", setBool(&s.splitEH)},
		{"plt", "", "CALLS", tuningFlags, "which calls skip the PLT: none, hot, all (taken as hot)", setPLT(&o.KeepPLTCalls)},
		{"bind-self", "", "", tuningFlags, "call a library's own functions directly, which ends their interposition", setBool(&o.BindSelf)},
		{"lite", "", "", tuningFlags, "move only the functions in the profile", setBool(&s.lite)},
		{"use-old-text", "", "", tuningFlags, "put moved code where the old code was, if the input has relocations", setReuse(&o.Reuse)},
		{"hugify", "", "", tuningFlags, "put the hot code on huge pages at start-up", setBool(&o.Hugify)},
		{"hot-text", "", "", tuningFlags, "set __hot_start and __hot_end to the bounds of the hot code", setBool(&o.HotText)},
		{"no-huge-pages", "", "", tuningFlags, "do not align a large file's hot code to 2 MiB in the file", setBool(&o.NoHugePages)},

		{"o", "output", "OUT", profileFlags, "the profile to write", setPath(&o.Output)},
		{"format", "profile-format", "FORMAT", formatFlags, "of the profile to write: " + choiceNames(profileFormats), setChoice(&s.format, profileFormats)},

		{"threads", "thread-count", "N", threadFlags, "how many threads work; 0 is one a processor", setThreads(&o.Threads)},

		{"man", "", "", helpFlags, "print the manual page, for man to read", setBool(&s.manual)},
	}, s.comparing.flags(), coverTable(s), s.showing.flags(), mergeFdataTable(s), llvmBoltTable(s), []flag{
		{"help", "h", "", commonFlags, "show this help", setBool(&s.help)},
		{"version", "", "", commonFlags, "show the version", setBool(&s.version)},
	})
}

// dashed is the usual spelling of a flag's name.
func dashed(name string) string {
	if len(name) == 1 {
		return "-" + name
	}
	return "--" + name
}
