package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gobolt/gobolt/rewrite"
)

func mergeFdataTool() command {
	return command{
		name:  "merge-fdata",
		usage: "merge-fdata FILE|FOLDER... [-o OUT]",
		about: `Through a link named merge-fdata, gobolt sums profiles to OUT or standard output.
A folder stands for all the files below it. The sum of YAML files is YAML; that
of fdata, and of the files that instrumented programs count into, is fdata.`,
		examples: "  merge-fdata app.bolt.*.fdata > app.fdata",
		flags:    profileFlags | formatFlags | mergeFdataFlags,
		run:      runMergeFdata,
	}
}

func mergeFdataTable(s *settings) []flag {
	return []flag{
		{"q", "", "", mergeFdataFlags, "write nothing if the files are YAML; fdata is still written", setBool(&s.quiet)},
		{"print", "", "ORDER", mergeFdataFlags, "a hint: none, exec or branches; 'gobolt profile show' lists functions", checkChoice("none", "exec", "branches")},
	}
}

func runMergeFdata(ctx context.Context, out console, s settings) error {
	if len(s.operands) == 0 {
		return usagef("no file given; use 'merge-fdata FILE... > OUT'")
	}
	if s.has("print") {
		out.warn("ignoring -print; 'gobolt profile show' lists a profile's functions")
	}
	paths, err := filesBelow(s.operands)
	if err != nil {
		return err
	}
	// merge-fdata pays no heed to the output's name.
	format := cmp.Or(s.format, rewrite.MergedFormat(paths))
	to := out.profileOutput(cmp.Or(s.options.Output, standardOutput), format)
	if s.quiet && format == rewrite.FormatYAML {
		to.Writer = io.Discard
	}
	return mergeProfiles(ctx, out, paths, to)
}

// filesBelow puts the files of each folder, at any depth, in its place.
func filesBelow(paths []string) (files []string, err error) {
	for _, path := range paths {
		if info, err := os.Stat(path); err != nil || !info.IsDir() {
			files = append(files, path)
			continue
		}
		before := len(files)
		// The separator makes the walk enter a folder that is a symbolic link.
		err := filepath.WalkDir(path+string(filepath.Separator), func(file string, _ fs.DirEntry, err error) error {
			if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() {
				files = append(files, file)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
		if len(files) == before {
			return nil, fmt.Errorf("%s: the folder has no files; run the instrumented program first", path)
		}
	}
	return files, nil
}
