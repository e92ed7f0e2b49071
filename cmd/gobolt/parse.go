package main

import (
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"
)

// parseArgs reads the arguments that follow a command's name.
func parseArgs(cmd command, args []string) (settings, error) {
	s := cmd.defaults
	flags := cmd.ownFlags(&s)
	args, err := normalize(cmd, flags, args)
	if err != nil {
		return s, err
	}
	set := pflag.NewFlagSet(cmd.name, pflag.ContinueOnError)
	set.SetOutput(io.Discard)
	set.SortFlags = false
	for _, f := range flags {
		if f.value == "" {
			set.BoolFunc(f.name, f.help, f.set)
		} else {
			set.Func(f.name, f.help, f.set)
		}
	}
	err = set.Parse(args)
	if bad, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		return s, usagef("invalid value %q for %s: %v", bad.GetValue(), dashed(bad.GetFlag().Name), bad.Unwrap())
	}
	if err != nil {
		return s, usageError(err.Error())
	}
	set.Visit(func(given *pflag.Flag) {
		f, _ := findFlag(flags, given.Name)
		s.given = append(s.given, f)
	})
	if dashes := set.ArgsLenAtDash(); dashes >= 0 {
		s.afterDashes = slices.Clone(set.Args()[dashes:])
	}
	for _, arg := range args {
		if arg == "--" {
			break
		}
		if isFlag(arg) {
			s.spelled = append(s.spelled, arg)
		}
	}
	s.operands = slices.DeleteFunc(set.Args(), func(arg string) bool { return arg == "" })
	return s, nil
}

// ownFlags returns the flags that the command takes, bound to s.
func (c command) ownFlags(s *settings) []flag {
	return slices.DeleteFunc(flagTable(s), func(f flag) bool { return f.group&(c.flags|commonFlags) == 0 })
}

// normalize respells each flag as --name or --name=value. llvm-bolt's users
// write long names with one dash, which pflag would read as short flags:
// -outline=1 would become -o utline=1.
func normalize(cmd command, flags []flag, args []string) ([]string, error) {
	var out []string
	for i := 0; i < len(args); i++ {
		arg := args[i]
		if arg == "--" {
			return append(out, args[i:]...), nil
		}
		if !isFlag(arg) {
			out = append(out, arg)
			continue
		}
		spelling, value, hasValue := strings.Cut(arg, "=")
		f, ok := findFlag(flags, spelling)
		if !ok {
			return nil, unknownFlag(cmd, flags, spelling)
		}
		if f.group == refusedFlags {
			on, err := strconv.ParseBool(value)
			turnedOff := err == nil && !on && f.value == ""
			if turnedOff {
				continue
			}
			return nil, usagef("llvm-bolt's %s is not supported: %s", spelling, f.help)
		}
		if f.value != "" && !hasValue {
			// Taking a following flag as the value would write a file named "--data".
			i++
			if i == len(args) || namesFlag(flags, args[i]) {
				return nil, usagef("%s needs a value: %[1]s %s", spelling, f.value)
			}
			value, hasValue = args[i], true
		}
		arg = "--" + f.name
		if hasValue {
			arg += "=" + value
		}
		out = append(out, arg)
	}
	return out, nil
}

func isFlag(arg string) bool { return len(arg) > 1 && arg[0] == '-' }

func namesFlag(flags []flag, arg string) bool {
	spelling, _, _ := strings.Cut(arg, "=")
	_, ok := findFlag(flags, spelling)
	return ok && isFlag(arg)
}

func undashed(spelling string) string {
	return strings.TrimPrefix(strings.TrimPrefix(spelling, "-"), "-")
}

func findFlag(flags []flag, spelling string) (flag, bool) {
	name := undashed(spelling)
	for _, f := range flags {
		prefix, isFamily := strings.CutSuffix(f.name, "*")
		if name != "" && (name == f.name || name == f.alias) || isFamily && strings.HasPrefix(name, prefix) {
			return f, true
		}
	}
	return flag{}, false
}

func unknownFlag(cmd command, flags []flag, spelling string) error {
	takes := func(other command) bool {
		f, ok := findFlag(other.ownFlags(new(settings)), spelling)
		return ok && f.group != refusedFlags
	}
	for _, other := range commands() {
		if takes(other) {
			return usagef("%s is a flag of 'gobolt %s'", spelling, other.name)
		}
	}
	if takes(llvmBoltForm()) {
		return usagef("%s is a flag of llvm-bolt's form; see 'gobolt help llvm-bolt'", spelling)
	}
	var names []string
	for _, f := range flags {
		if f.group != refusedFlags {
			names = append(names, f.name, f.alias)
		}
	}
	if match, ok := closest(undashed(spelling), names); ok {
		return usagef("unknown flag %s; did you mean %s?", spelling, dashed(match))
	}
	return usagef("unknown flag %s; see 'gobolt help %s'", spelling, cmd.name)
}

// splitAtDashes returns the operands before "--", and all the arguments after it.
func (s *settings) splitAtDashes() (before, after []string) {
	before = s.operands
	for _, arg := range s.afterDashes {
		if arg != "" {
			before = before[:len(before)-1]
		}
	}
	return before, s.afterDashes
}
