package main

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/gobolt/gobolt/internal/convert"
	"github.com/gobolt/gobolt/rewrite"
)

// settings is a parsed command line.
type settings struct {
	operands      []string
	help, version bool
	// given are the flags on the line, each once, in order.
	given []flag

	// options lacks what rewriteOptions derives from the other fields.
	options rewrite.Options
	stats   string
	train   string
	test    string

	// instrumentation lacks what instrumentOptions takes from options.
	instrumentation rewrite.InstrumentOptions
	instrument      bool

	splitFunctions, splitAllCold, splitEH, lite bool

	// format is that of a profile to write; nil if no flag names one.
	format *convert.Format

	inspection inspection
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
	instrumentFlags
	llvmBoltFlags
	tuningFlags
	samplingFlags
	formatFlags
	profileFlags
	inspectFlags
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
	blockOrders := []choice[rewrite.BlockOrder]{
		{"none", rewrite.BlocksAsInput},
		{"reverse", rewrite.BlocksReversed},
		{"ext-tsp", rewrite.BlocksByProfile},
		{"cache+", rewrite.BlocksByProfile},
	}
	// One call-graph order stands in for all of llvm-bolt's.
	functionOrders := []choice[rewrite.FunctionOrder]{
		{"none", rewrite.FunctionsAsInput},
		{"exec-count", rewrite.FunctionsByCount},
		{"hfsort", rewrite.FunctionsByCalls},
		{"hfsort+", rewrite.FunctionsByCalls},
		{"cdsort", rewrite.FunctionsByCalls},
		{"pettis-hansen", rewrite.FunctionsByCalls},
		{"random", rewrite.FunctionsAtRandom},
	}
	hooks := []choice[rewrite.Hook]{
		{"entry_point", rewrite.HookEntryPoint},
		{"init", rewrite.HookInit},
		{"init_array", rewrite.HookInitArray},
	}
	return append(s.inspection.flags(), []flag{
		{"o", "output", "OUT", outputFlags, "the file to write; may name the input", setPath(&o.Output)},
		{"data", "b", "PROFILE", dataFlags, "a profile in any format, or perf.data; several are summed", addPath(&o.Profiles)},
		{"ignore-build-id", "", "", samplingFlags, "take perf.data's samples of a file of the same name, whatever its build-id", setBool(&o.IgnoreBuildID)},
		{"sampled-file", "", "FILE", samplingFlags, "the optimized file that perf.data was recorded from, if it has moved", setPath(&o.SampledFile)},
		{"train", "", "COMMAND", optimizeFlags, "profile this shell command, in which {} is an instrumented copy of the input", setCommand(&s.train)},
		{"test", "", "COMMAND", bisectFlags, "a shell command that exits with 0 if {} works", setCommand(&s.test)},
		{"shuffle", "", "SEED", shuffleFlags, "move all code at random, to test gobolt", setShuffle(o)},
		{"stats", "", "FILE", outputFlags, "write figures as JSON; - is standard output", setPath(&s.stats)},
		{"skip-funcs", "", "REGEX,...", rewriteFlags, "leave functions whose whole name matches", addPatterns(&o.SkipFuncs)},
		{"debug-file", "", "FILE", namesFlags, "take the names of a stripped input's functions from this file", setPath(&o.DebugFile)},
		{"strip-debug", "", "", rewriteFlags, "drop the debug information, which is otherwise kept true", setBool(&o.StripDebug)},
		{"verify", "", "", rewriteFlags, "check the output as 'gobolt verify' does, before it is put in place", setBool(&o.Verify)},
		{"update-debug-sections", "", "", rewriteFlags, "llvm-bolt's flag; has no effect, as this is the default", setBool(new(bool))},
		{"threads", "thread-count", "N", rewriteFlags, "how many threads work; 0 is one a processor", setThreads(&o.Threads)},

		{"instrument", "", "", llvmBoltFlags, "do as 'gobolt instrument' does", setBool(&s.instrument)},
		{"instrumentation-file", "", "FILE", instrumentFlags, "where the counts go; the default is OUT.profile", setPath(&s.instrumentation.ProfileFile)},
		{"instrumentation-file-append-pid", "", "", instrumentFlags, "count into FILE.PID.fdata", setBool(&s.instrumentation.AppendPID)},
		{"runtime-lib-init-hook", "", "HOOK", instrumentFlags, "the first start-up hook to try: " + choiceNames(hooks), setChoice(&s.instrumentation.Hook, hooks)},

		{"reorder-blocks", "", "ORDER", tuningFlags, choiceNames(blockOrders), setChoice(&o.BlockOrder, blockOrders)},
		{"reorder-functions", "", "ORDER", tuningFlags, choiceNames(functionOrders), setChoice(&o.FunctionOrder, functionOrders)},
		{"split-functions", "", "", tuningFlags, "move cold blocks out of their functions", setSplit(&s.splitFunctions)},
		{"split-all-cold", "", "", tuningFlags, "when splitting, move every cold block", setBool(&s.splitAllCold)},
		{"split-eh", "", "", tuningFlags, "when splitting, move cold landing pads too", setBool(&s.splitEH)},
		{"plt", "", "CALLS", tuningFlags, "which calls skip the PLT: none, hot, all (taken as hot)", setPLT(&o.KeepPLTCalls)},
		{"lite", "", "", tuningFlags, "move only the functions in the profile", setBool(&s.lite)},

		{"o", "output", "OUT", profileFlags, "the profile to write", setPath(&o.Output)},
		{"format", "profile-format", "FORMAT", formatFlags, "of the profile to write: " + choiceNames(profileFormats), setFormat(&s.format)},

		{"threads", "thread-count", "N", threadFlags, "how many threads work; 0 is one a processor", setThreads(&o.Threads)},

		{"help", "h", "", commonFlags, "show this help", setBool(&s.help)},
		{"version", "", "", commonFlags, "show the version", setBool(&s.version)},
	}...)
}

// dashed is the usual spelling of a flag's name.
func dashed(name string) string {
	if len(name) == 1 {
		return "-" + name
	}
	return "--" + name
}

var errEmptyPath = errors.New("the file name is empty")

func setPath(path *string) func(string) error {
	return func(value string) error {
		switch {
		case value == "":
			return errEmptyPath
		case *path != "" && *path != value:
			return fmt.Errorf("the flag already names %s", *path)
		}
		*path = value
		return nil
	}
}

func addPath(paths *[]string) func(string) error {
	return func(value string) error {
		if value == "" {
			return errEmptyPath
		}
		*paths = append(*paths, value)
		return nil
	}
}

func setCommand(command *string) func(string) error {
	return func(value string) error {
		switch {
		case strings.TrimSpace(value) == "":
			return errors.New("the command is empty")
		case *command != "":
			return errors.New("the flag is given twice; join the commands with &&")
		}
		*command = value
		return nil
	}
}

func setShuffle(o *rewrite.Options) func(string) error {
	return func(value string) error {
		seed, err := strconv.ParseUint(value, 10, 64)
		if err != nil {
			return errors.New("the seed is an unsigned 64-bit number, such as 1")
		}
		o.Shuffle, o.Seed = true, seed
		return nil
	}
}

func setThreads(threads *int) func(string) error {
	return func(value string) error {
		const limit = 4096
		n, err := strconv.Atoi(value)
		if err != nil || n < 0 || n > limit {
			return fmt.Errorf("give a number from 0 to %d", limit)
		}
		*threads = n
		return nil
	}
}

func addPatterns(patterns *[]string) func(string) error {
	// A comma ends a pattern, except within a count such as {1,3} or a set such as [,.].
	pattern := regexp.MustCompile(`(?s)(?:\\.|\{\d+,\d*\}|\[[^\]]*\]|[^,])+`)
	return func(value string) error {
		for _, p := range pattern.FindAllString(value, -1) {
			p = strings.TrimSpace(p)
			if _, err := regexp.Compile(p); err != nil {
				return err
			}
			*patterns = append(*patterns, p)
		}
		return nil
	}
}

func setBool(on *bool) func(string) error {
	return func(value string) (err error) {
		if *on, err = strconv.ParseBool(value); err != nil {
			return errors.New("choose from 0, 1, false, true")
		}
		return nil
	}
}

// setSplit also takes the levels that old versions of llvm-bolt had.
func setSplit(on *bool) func(string) error {
	return func(value string) error {
		if value == "2" || value == "3" {
			value = "true"
		}
		return setBool(on)(value)
	}
}

func setPLT(keep *bool) func(string) error {
	return func(value string) error {
		if *keep = value == "none"; !*keep && value != "hot" && value != "all" {
			return errors.New("choose from none, hot, all")
		}
		return nil
	}
}

// choice is one of the values that a flag may have.
type choice[T ~int] struct {
	name  string
	value T
}

func choiceNames[T ~int](choices []choice[T]) string {
	var names []string
	for _, c := range choices {
		names = append(names, c.name)
	}
	return strings.Join(names, ", ")
}

func setChoice[T ~int](chosen *T, choices []choice[T]) func(string) error {
	return func(value string) error {
		for _, c := range choices {
			if c.name == value {
				*chosen = c.value
				return nil
			}
		}
		return errors.New("choose from " + choiceNames(choices))
	}
}
