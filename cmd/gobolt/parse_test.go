package main

import (
	"reflect"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/rewrite"
)

// split makes arguments of a line, in which "" is an empty one.
func split(line string) []string {
	args := strings.Fields(line)
	for i, arg := range args {
		if arg == `""` {
			args[i] = ""
		}
	}
	return args
}

func TestOptimizeFlags(t *testing.T) {
	type options = rewrite.Options
	for line, want := range map[string]options{
		"in -o out":                              {},
		`--output=out "" in ""`:                  {},
		"--o out -- in":                          {},
		"in -o=out --data a -data=b -b c --b=d":  {Profiles: []string{"a", "b", "c", "d"}},
		"in -o out --data=a,b=c -data -x":        {Profiles: []string{"a,b=c", "-x"}},
		"in -o out --shuffle 0":                  {Shuffle: true},
		"in -o out -shuffle=7 -threads 3":        {Shuffle: true, Seed: 7, Threads: 3},
		"in -o out -lite=0 --split-eh=false":     {MoveAll: true, KeepLandingPads: true},
		"-lite in -split-eh -o out":              {},
		"in -o out -split-functions=0":           {Splitting: rewrite.SplitNothing},
		"in -o out -split-all-cold=0":            {Splitting: rewrite.SplitColdTail},
		"in -o out -reorder-blocks reverse":      {BlockOrder: rewrite.BlocksReversed},
		"in -o out -reorder-functions=random":    {FunctionOrder: rewrite.FunctionsAtRandom},
		"in -o out -skip-funcs=":                 {},
		"in -o out -skip-funcs=f/1,,g.*":         {SkipFuncs: []string{"f/1", "g.*"}},
		"in -o out -skip-funcs a{1,2},[,x],b\\,": {SkipFuncs: []string{"a{1,2}", "[,x]", `b\,`}},
	} {
		s, err := parseArgs(optimizeCommand(), split(line))
		if err != nil {
			t.Errorf("%s: %v", line, err)
			continue
		}
		want.Input, want.Output = "in", "out"
		if got, err := s.rewriteOptions(); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s:\n got %+v, %v\nwant %+v", line, got, err, want)
		}
	}
}

func TestLLVMBoltFlags(t *testing.T) {
	type options = rewrite.Options
	for flags, change := range map[string]func(*options){
		"-data=p":                                 func(*options) {},
		`-b p "" -split-all-cold`:                 func(*options) {},
		"":                                        func(o *options) { o.Profiles, o.MoveAll = nil, true },
		"-lite=1":                                 func(o *options) { o.Profiles, o.MoveAll = nil, true },
		"-data p -lite=false":                     func(o *options) { o.MoveAll = true },
		"-data p -reorder-blocks=cache+":          func(o *options) { o.BlockOrder = rewrite.BlocksByProfile },
		"-data p -reorder-functions=hfsort+":      func(o *options) { o.FunctionOrder = rewrite.FunctionsByCalls },
		"-b p --reorder-functions exec-count":     func(o *options) { o.FunctionOrder = rewrite.FunctionsByCount },
		"-data p -split-functions":                func(o *options) { o.Splitting = rewrite.SplitColdTail },
		"-data p -split-functions=3 -split-eh":    func(o *options) { o.Splitting, o.KeepLandingPads = rewrite.SplitColdTail, false },
		"-b p -split-all-cold -split-functions=2": func(o *options) { o.Splitting = rewrite.SplitAllCold },
	} {
		want := options{
			Input: "in", Output: "out", Profiles: []string{"p"},
			BlockOrder: rewrite.BlocksAsInput, FunctionOrder: rewrite.FunctionsAsInput,
			Splitting: rewrite.SplitNothing, KeepLandingPads: true, KeepPLTCalls: true,
		}
		change(&want)
		for _, line := range []string{"in -o out " + flags, flags + " -o out in"} {
			s, err := parseArgs(llvmBoltForm(), split(line))
			if err != nil {
				t.Errorf("%s: %v", line, err)
				continue
			}
			if got, err := llvmBoltOptions(s); err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("%s:\n got %+v, %v\nwant %+v", line, got, err, want)
			}
		}
	}
}

func FuzzParseArgs(f *testing.F) {
	f.Add("in -o out -data=p -lite=0 --skip-funcs a,b -- -x")
	f.Add("--- -= -o")
	f.Fuzz(func(t *testing.T, line string) {
		if _, err := parseArgs(optimizeCommand(), split(line)); err != nil {
			if _, ok := err.(usageError); !ok {
				t.Errorf("%v is not a usage error", err)
			}
		}
	})
}
