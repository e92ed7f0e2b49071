package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/gobolt/gobolt/internal/tool/overlay"
	"github.com/gobolt/gobolt/rewrite"
)

func bisectCommand() command {
	return command{
		name:    "bisect",
		summary: "find the functions whose rewriting breaks a test",
		usage:   "gobolt bisect IN --data PROFILE --test 'COMMAND' [flags]\n  gobolt bisect IN --train 'COMMAND' --test 'COMMAND' [flags]\n  gobolt bisect IN --shuffle SEED --test 'COMMAND' [flags]",
		about: `Rewrites fewer and fewer functions of IN, as optimize would with the same flags,
to find a smallest set that makes the test fail. Prints the --skip-funcs with
which the test passes. The test must exit with 0 on IN itself.`,
		examples: `  gobolt bisect app --data app.profile --test '{} --self-test'

  # For a library, run any program that loads it. Bound a test that may hang.
  gobolt bisect libfoo.so --shuffle 1 --test 'timeout 10 ./app'`,
		flags:    rewriteFlags | namesFlags | dataFlags | samplingFlags | shuffleFlags | bisectFlags | trainFlags | tuningFlags,
		defaults: optimizeCommand().defaults,
		run:      runBisect,
	}
}

func runBisect(ctx context.Context, out console, s settings) error {
	opts, err := s.layoutOptions()
	switch {
	case err != nil:
		return err
	case s.test == "":
		return usagef("bisect needs --test 'COMMAND', which exits with 0 if the file works")
	case s.workload.Command == "" && lacksProfile(opts):
		return usagef("bisect needs the --data PROFILE, --train COMMAND or --shuffle SEED of the rewrite that fails")
	}
	workload := s.workloadOn(out)
	workload.Stdout = out.stderr
	runs := 0
	patterns, err := rewrite.Bisect(ctx, opts, rewrite.BisectOptions{
		Test:     s.test,
		Workload: workload,
		Log:      out.stderr,
		Tried: func(rewritten int, failed bool) {
			runs++
			verdict := "passes"
			if failed {
				verdict = "fails"
			}
			fmt.Fprintf(out.stderr, "run %d: %s with %d of the functions\n", runs, verdict, rewritten)
		},
		Found: func(names []string) {
			fmt.Fprintf(out.stderr, "found: rewriting %s makes the test fail\n", strings.Join(names, " and "))
		},
	})
	if err != nil {
		return err
	}
	return out.print("--skip-funcs '" + strings.Join(patterns, ",") + "'\n")
}

// withBisectLine adds to the error of a failed check the command that finds the functions at fault.
func (s settings) withBisectLine(err error) error {
	failed, ok := errors.AsType[*rewrite.CheckError](err)
	if !ok {
		return err
	}
	words := []string{"gobolt", "bisect", shellWord(failed.Input)}
	taken := bisectCommand().ownFlags(new(settings))
	for _, arg := range s.spelled {
		name, value, hasValue := strings.Cut(arg, "=")
		if _, ok := findFlag(taken, name); !ok {
			continue
		}
		if info, err := os.Stat(value); err == nil && info.IsDir() && name == "--data" {
			value = overlay.ProfileOf(value, failed.Input)
		} else if s.application.all && name == "--sampled-file" {
			value = overlay.CopyOf(value, failed.Input)
		}
		if f, _ := findFlag(taken, name); hasValue && f.value != "" {
			name += " " + shellWord(value)
		} else if hasValue {
			name += "=" + shellWord(value)
		}
		words = append(words, name)
	}
	return fmt.Errorf("%w; to find the functions at fault: %s --test %s", err, strings.Join(words, " "), shellWord(s.options.Check))
}
