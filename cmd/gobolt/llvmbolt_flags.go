package main

import (
	"errors"
	"slices"
	"strings"
)

// llvmBoltTable classes each flag of llvm-bolt that gobolt's own commands lack:
// honoured, a hint, or refused. A hint can change only the output's speed or size, or
// what is logged. A flag is refused if its user would count on something that did not happen.
// A name that ends in * stands for all that begin so and have no earlier row.
func llvmBoltTable(s *settings) []flag {
	o, b := &s.options, &s.llvmBolt
	alwaysSo := setBool(new(bool))
	return slices.Concat(
		[]flag{
			{"instrument", "", "", llvmBoltFlags, "do as 'gobolt instrument' does", setBool(&b.instrument)},
			{"aggregate-only", "", "", llvmBoltFlags, "write the profile to OUT, as perf2bolt does", setBool(&b.aggregateOnly)},
			{"perfdata", "p", "PROFILE", aggregateFlags, "perf.data, or a profile in any other format", addPath(&o.Profiles)},
			{"pa", "", "", aggregateFlags, "not needed: pre-aggregated text is told by its content", alwaysSo},
			{"basic-events", "ba", "", aggregateFlags, "take plain samples, although there are branch stacks", setBool(&o.IgnoreBranchStacks)},
			{"nl", "", "", aggregateFlags, "an old name of --basic-events", setBool(&o.IgnoreBranchStacks)},
			{"w", "", "FILE", aggregateFlags, "also save the profile as YAML", setPath(&b.yamlCopy)},
			{"dyno-stats", "", "", llvmBoltFlags, "print the branches, calls and instructions that run, before and after", setBool(&b.dynoStats)},
			{"skip-funcs-file", "", "FILE", llvmBoltFlags, "as --skip-funcs, with one pattern to a line", s.listFile(addPattern(&o.SkipFuncs))},
			{"funcs-no-regex", "", "NAME,...", llvmBoltFlags, "as --funcs, with plain names", addLiterals(&o.OnlyFuncs)},
			{"funcs-file-no-regex", "", "FILE", llvmBoltFlags, "as --funcs-file, with plain names", s.listFile(addLiteral(&o.OnlyFuncs))},
			{"no-threads", "", "", llvmBoltFlags, "as --threads 1", setBool(&b.noThreads)},
			{"bolt-seed", "", "N", llvmBoltFlags, "the seed of --reorder-functions=random", setNumber(&o.Seed)},
			{"enable-bat", "", "", llvmBoltFlags, "not needed: every output has an address map", alwaysSo},
			{"allow-stripped", "", "", llvmBoltFlags, "not needed: stripped files are taken", alwaysSo},
			{"instrumentation-sleep-time", "", "N", llvmBoltFlags, "not needed: the profile is up to date at all times", setNumber(new(uint64))},
			{"instrumentation-no-counters-clear", "", "", llvmBoltFlags, "not needed: counts add up until 'gobolt profile reset'", alwaysSo},
			{"instrumentation-wait-forks", "", "", llvmBoltFlags, "not needed: children count into the same file", alwaysSo},
			{"help-hidden", "help-list", "", llvmBoltFlags, "as --help", setBool(&s.help)},
		},

		// Passes that gobolt lacks.
		hints(icf(), oneOf("frame-opt", "none", "hot", "all"), listOf("peepholes", "none", "double-jumps", "tailcall-traps", "useless-branches", "all"),
			oneOf("tail-duplication", "none", "aggressive", "moderate", "cache"), oneOf("sctc-mode", "always", "preserve", "heuristic"),
			switches("frame-opt-rm-stores", "eliminate-unreachable", "simplify-conditional-tail-calls", "simplify-rodata-loads", "shorten-instructions",
				"strip-rep-ret", "x86-strip-redundant-address-size", "reg-reassign", "use-aggr-reg-reassign", "cmov-conversion", "three-way-branch", "assume-abi"),
			numbers("shrink-wrapping-threshold", "execution-count-threshold")),
		// Inlining.
		hints(switches("inline-all", "inline-ap", "inline-memcpy", "inline-small-functions", "no-inline"),
			numbers("inline-limit", "inline-max-iters", "inline-small-functions-bytes"), texts("force-inline", "skip-inline", "memcpy1-spec")),
		// Indirect calls and jump tables.
		hints(oneOf("indirect-call-promotion", "none", "calls", "jump-tables", "all"), oneOf("icp", "none", "calls", "jump-tables", "all"),
			oneOf("jump-tables", "none", "basic", "move", "split", "aggressive"),
			switches("icp-eliminate-loads", "icp-inline", "icp-jump-tables-targets", "icp-jt-targets", "icp-use-mp", "icp-old-code-sequence",
				"indirect-call-promotion-use-mispredicts",
				"jt-footprint-reduction", "jt-footprint-optimize-for-icache"),
			numbers("icp-topn", "icp-calls-topn", "icp-jt-topn", "icp-top-callsites",
				"indirect-call-promotion-topn", "indirect-call-promotion-calls-topn", "indirect-call-promotion-jump-tables-topn",
				"icp-calls-remaining-percent-threshold", "icp-calls-total-percent-threshold", "icp-jt-remaining-percent-threshold",
				"icp-jt-total-percent-threshold", "icp-mp-threshold", "indirect-call-promotion-mispredict-threshold"), texts("icp-funcs")),
		// Details of ordering and splitting.
		hints(oneOf("split-strategy", "profile2", "cdsplit", "random2", "randomN", "all"),
			switches("reorder-functions-use-hot-size", "cg-from-perf-data", "cg-use-split-hot-size", "cg-ignore-recursive-calls", "use-edge-counts",
				"min-branch-clusters", "hot-functions-at-end"),
			numbers("split-threshold", "split-align-threshold", "lite-threshold-pct", "lite-threshold-count", "cold-threshold", "tsp-threshold")),
		// Alignment and pages.
		hints(switches("align-blocks", "preserve-blocks-alignment", "use-compact-aligner", "x86-align-branch-boundary-hot-only"),
			numbers("align-text", "align-functions", "align-functions-max-bytes", "align-blocks-min-size", "align-blocks-threshold", "block-alignment")),
		// The order of data.
		hints(switches("hot-data", "reorder-data-inplace"), oneOf("reorder-data-algo", "count", "funcs"), texts("reorder-data", "reorder-symbols", "reorder-skip-symbols"),
			numbers("reorder-data-max-bytes", "reorder-data-max-symbols")),
		// The form of the output.
		hints(relocs(), switches("strict", "no-scan", "use-gnu-stack", "trap-old-code", "keep-aranges", "bolt-info")),
		// The reading of profiles.
		hints(switches("infer-stale-profile", "match-profile-with-function-hash", "match-with-call-graph", "profile-ignore-hash", "profile-use-dfs",
			"infer-fall-throughs", "impute-trace-fall-through", "iterative-guess", "equalize-bb-counts", "fix-block-counts", "fix-func-counts",
			"ignore-interrupt-lbr", "parse-mem-profile", "filter-mem-profile"),
			numbers("name-similarity-function-matching-threshold", "stale-matching-max-func-size", "stale-matching-min-matched-block")),
		// llvm-bolt's runtime.
		hints(switches("instrument-calls", "instrument-hot-only", "conservative-instrumentation"), numbers("instrumentation-max-size"),
			texts("instrumentation-binpath", "runtime-instrumentation-lib", "runtime-hugify-lib")),
		// AArch64.
		hints(switches("elim-link-veneers", "group-stubs", "compact-code-model", "no-lse-atomics")),
		// Logging, and llvm-bolt's own speed.
		hints(switches("print-profile-stats", "print-cache-metrics", "report-stale", "show-density", "time-opts", "time-build", "time-rewrite", "time-aggr",
			"dyno-stats-all", "sequential-disassembly", "verify-cfg", "check-encoding"),
			numbers("v", "report-bad-layout", "tasks-per-thread", "debug-thread-count", "cu-processing-batch-size", "dyno-stats-scale")),

		refused("gobolt would rewrite the other functions too; name those to rewrite with -funcs", texts("max-funcs")),
		refused("gobolt writes no list of functions in order; nm -n shows the output's", texts("generate-function-order", "generate-link-sections")),
		refused("gobolt leaves the code of every section but .text and .text.* in place, away from the hot code", texts("hot-text-move-sections")),
		refused("gobolt would not make this change to the code", switches("insert-retpolines", "trap-avx512", "force-patch"), texts("pad-funcs", "pad-funcs-before", "break-funcs")),
		refused("gobolt drops the padding in functions that move; keep them whole with -skip-funcs", switches("keep-nops")),
		refused("gobolt chooses the address of new code itself", texts("custom-allocation-vma")),
		refused("run strip on the output instead", switches("remove-symtab")),
		refused("gobolt finds and places split debug files by its own rules", texts("dwp", "dwarf-output-path", "comp-dir-override")),
		refused("gobolt takes all samples of the program; record only those that you want", texts("max-samples")),
		refused("gobolt decodes no hardware traces; make branch stacks of them with 'perf inject --itrace'", texts("itrace"), switches("spe")),
		refused("gobolt would not stop at a stale profile; check profile.matched in --stats", texts("stale-threshold")),
		refused("gobolt finds the layout of a kernel's tables itself; see 'gobolt inspect --kernel'", texts("alt-inst-feature-size"), switches("alt-inst-has-padlen", "long-jump-labels")),
		refused("redirect standard output and standard error instead", texts("log-file")),
		refused("use 'gobolt inspect' to see functions and tables", switches("print-*", "dump-*")),
	)
}

func hints(kinds ...[]flag) []flag { return classed(hintFlags, "", kinds) }

func refused(why string, kinds ...[]flag) []flag { return classed(refusedFlags, why, kinds) }

func classed(group flagGroup, help string, kinds [][]flag) []flag {
	flags := slices.Concat(kinds...)
	for i := range flags {
		flags[i].group, flags[i].help = group, help
	}
	return flags
}

// checked returns flags whose values are checked and forgotten.
func checked(value string, check func(string) error, names ...string) (flags []flag) {
	for _, name := range names {
		flags = append(flags, flag{name: name, value: value, set: check})
	}
	return flags
}

func switches(names ...string) []flag { return checked("", setBool(new(bool)), names...) }

func numbers(names ...string) []flag { return checked("N", setNumber(new(uint64)), names...) }

func texts(names ...string) []flag {
	return checked("TEXT", func(string) error { return nil }, names...)
}

func oneOf(name string, values ...string) []flag {
	return checked(strings.Join(values, "|"), checkChoice(values...), name)
}

func listOf(name string, values ...string) []flag {
	return checked(strings.Join(values, "|"), func(list string) error {
		for value := range strings.SplitSeq(list, ",") {
			if err := checkChoice(values...)(value); err != nil {
				return err
			}
		}
		return nil
	}, name)
}

// relocs is a hint only if it is on: turned off, it asks that every function keep its address.
func relocs() []flag {
	return checked("", func(value string) error {
		var on bool
		if err := setBool(&on)(value); err != nil || on {
			return err
		}
		return errors.New("gobolt moves functions with or without relocations; keep some in place with -skip-funcs")
	}, "relocs")
}

// icf may stand alone, as a boolean does.
func icf() []flag {
	return checked("", func(value string) error {
		if value == "" || setBool(new(bool))(value) == nil {
			return nil
		}
		return checkChoice("none", "0", "all", "1", "safe")(value)
	}, "icf")
}
