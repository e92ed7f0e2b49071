package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// A program is what the header of a script in workloads/ says.
type program struct {
	name      string
	toolchain string
	// debian and conda are the packages that it needs.
	debian, conda []string
	// patterns name the files to rewrite.
	patterns []string
	// leastMoved is the percentage of each file's code that a shuffle must move.
	leastMoved uint64
	inCI       bool
}

var headerLine = regexp.MustCompile(`(?m)^# ([a-z]+): (.+)$`)

// readPrograms reads the named scripts of a folder, or all of them.
func readPrograms(dir string, names []string) ([]program, error) {
	if len(names) == 0 {
		entries, err := os.ReadDir(dir)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			if name, ok := strings.CutSuffix(entry.Name(), ".sh"); ok {
				names = append(names, name)
			}
		}
	}
	var programs []program
	for _, name := range names {
		path := filepath.Join(dir, name+".sh")
		script, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		p, err := parseHeader(name, string(script))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		programs = append(programs, p)
	}
	return programs, nil
}

func parseHeader(name, script string) (program, error) {
	p := program{name: name}
	header, _, _ := strings.Cut(script, "\n\n")
	for _, line := range headerLine.FindAllStringSubmatch(header, -1) {
		switch key, value := line[1], line[2]; key {
		case "toolchain":
			p.toolchain = value
		case "debian":
			p.debian = append(p.debian, strings.Fields(value)...)
		case "conda":
			p.conda = append(p.conda, strings.Fields(value)...)
		case "files":
			p.patterns = append(p.patterns, strings.Fields(value)...)
		case "moves":
			if _, err := fmt.Sscanf(value, "%d%%", &p.leastMoved); err != nil {
				return p, fmt.Errorf("moves: %q is no percentage", value)
			}
		case "ci":
			p.inCI = value == "yes"
		default:
			return p, fmt.Errorf("the header has the unknown key %q", key)
		}
	}
	if p.toolchain == "" || len(p.patterns) == 0 {
		return p, errors.New("the header needs a toolchain and files")
	}
	return p, nil
}

// files returns the installed files that the patterns name, with links resolved.
func (p program) files(prefix string) ([]string, error) {
	var files []string
	for _, pattern := range p.patterns {
		matches, err := firstMatches(strings.Split(pattern, "|"), prefix)
		if err != nil {
			return nil, err
		}
		for _, match := range matches {
			file, err := filepath.EvalSymlinks(match)
			if err != nil {
				return nil, err
			}
			if !slices.Contains(files, file) {
				files = append(files, file)
			}
		}
	}
	return files, nil
}

// firstMatches returns the matches of the first pattern that has any.
func firstMatches(patterns []string, prefix string) ([]string, error) {
	expand := strings.NewReplacer("$PREFIX", prefix, "$LIB", "/usr/lib/x86_64-linux-gnu")
	for _, pattern := range patterns {
		matches, err := filepath.Glob(expand.Replace(pattern))
		if err != nil || len(matches) > 0 {
			return matches, err
		}
	}
	return nil, fmt.Errorf("no file is called %s", strings.Join(patterns, " or "))
}
