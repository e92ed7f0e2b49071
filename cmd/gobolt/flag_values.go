package main

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gobolt/gobolt/internal/format/lines"
	"github.com/gobolt/gobolt/internal/format/symname"
	"github.com/gobolt/gobolt/rewrite"
)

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

// setFileOrFolder takes a name for a folder's if it is one, or ends in a slash.
func setFileOrFolder(file, folder *string) func(string) error {
	return func(value string) error {
		if info, err := os.Stat(value); strings.HasSuffix(value, "/") || err == nil && info.IsDir() {
			return setPath(folder)(value)
		}
		return setPath(file)(value)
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
		o.Shuffle = true
		o.Seed = seed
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
	// A comma ends a pattern, except within a count such as {1,3}, a set such as [,.], or the types of a generic Go function.
	pattern := regexp.MustCompile(`(?s)(?:\\.|\[go\.shape\.(?:[^\[\]]|\[[^\]]*\])*\]|\{\d+,\d*\}|\[[^\]]*\]|[^,])+`)
	return func(value string) error {
		for _, p := range pattern.FindAllString(value, -1) {
			if err := addPattern(patterns)(strings.TrimSpace(p)); err != nil {
				return err
			}
		}
		return nil
	}
}

func setBool(on *bool) func(string) error {
	return func(value string) (err error) {
		*on, err = strconv.ParseBool(value)
		if err != nil {
			return errors.New("choose from 0, 1, false, true")
		}
		return nil
	}
}

func setReuse(reuse *rewrite.Reuse) func(string) error {
	return func(value string) error {
		var on bool
		err := setBool(&on)(value)
		*reuse = rewrite.ReuseNever
		if on {
			*reuse = rewrite.ReuseAlways
		}
		return err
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
		*keep = value == "none"
		if !*keep && value != "hot" && value != "all" {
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

// listFile passes each line of a file to add, trimmed, unless it is blank.
func (s *settings) listFile(add func(string) error) func(string) error {
	return func(path string) error {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		s.lists = append(s.lists, path)
		const maxLineLength = 1 << 20
		return lines.Each(file, path, maxLineLength, func(line []byte, _ int) error {
			item := strings.TrimSpace(string(line))
			switch {
			case item == "":
				return nil
			case !isText(item):
				return errNotText
			}
			return add(item)
		})
	}
}

func addPattern(patterns *[]string) func(string) error {
	return func(pattern string) error {
		if _, err := regexp.Compile(pattern); err != nil && !symname.IsLiteral(pattern) {
			return err
		}
		*patterns = append(*patterns, pattern)
		return nil
	}
}

func addName(names *[]string) func(string) error {
	return func(name string) error {
		*names = append(*names, name)
		return nil
	}
}

// addLiteral adds the pattern that matches only the given name.
func addLiteral(patterns *[]string) func(string) error {
	return func(name string) error { return addPattern(patterns)(regexp.QuoteMeta(name)) }
}

func addLiterals(patterns *[]string) func(string) error {
	return func(list string) error {
		for _, name := range strings.FieldsFunc(list, func(r rune) bool { return r == ',' }) {
			if err := addLiteral(patterns)(strings.TrimSpace(name)); err != nil {
				return err
			}
		}
		return nil
	}
}

func setPID(pid *uint32) func(string) error {
	return func(value string) error {
		n, err := strconv.ParseUint(value, 10, 32)
		if err != nil {
			return errors.New("give the number of a process, or 0 for all")
		}
		*pid = uint32(n)
		return nil
	}
}

// setNumber also takes hexadecimal, as llvm-bolt does.
func setNumber(n *uint64) func(string) error {
	return func(value string) (err error) {
		*n, err = strconv.ParseUint(value, 0, 64)
		if err != nil {
			return errors.New("give a whole number, 0 or more")
		}
		return nil
	}
}

func checkChoice(names ...string) func(string) error {
	return func(value string) error {
		if !slices.Contains(names, value) {
			return errors.New("choose from " + strings.Join(names, ", "))
		}
		return nil
	}
}

func setHex(number *uint64) func(string) error {
	return func(value string) (err error) {
		*number, err = strconv.ParseUint(strings.TrimPrefix(value, "0x"), 16, 64)
		if err != nil {
			return errors.New("want a hexadecimal address")
		}
		return nil
	}
}

// setDuration takes a bare number as seconds.
func setDuration(d *time.Duration) func(string) error {
	return func(value string) (err error) {
		if _, err := strconv.ParseFloat(value, 64); err == nil {
			value += "s"
		}
		*d, err = time.ParseDuration(value)
		if err != nil || *d <= 0 {
			return errors.New("give a time, such as 90s, 10m or 2h")
		}
		return nil
	}
}
