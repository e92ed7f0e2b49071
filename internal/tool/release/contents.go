package main

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

const (
	commandFolder = "./cmd/gobolt"
	docFolder     = "share/doc/gobolt"
)

// links are the names under which gobolt acts as one of LLVM's tools.
func links() []string { return []string{"llvm-bolt", "perf2bolt", "merge-fdata"} }

// programFiles builds the command for an architecture.
func programFiles(version, arch string) ([]file, error) {
	dir, err := os.MkdirTemp("", "gobolt-release")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	program := filepath.Join(dir, "gobolt")
	// A version taken from git would outrank the one that is asked for.
	if _, err := runGo([]string{"GOOS=linux", "GOARCH=" + arch},
		"build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w -X main.version="+version, "-o", program, commandFolder); err != nil {
		return nil, err
	}
	data, err := os.ReadFile(program)
	files := []file{{name: "bin/gobolt", data: data, executable: true}}
	for _, link := range links() {
		files = append(files, file{name: "bin/" + link, target: "gobolt"})
	}
	return files, err
}

// sharedFiles are the same for every architecture: the manual page, the docs and the licences.
func sharedFiles() ([]file, error) {
	page, err := runGo(nil, "run", "-trimpath", commandFolder, "help", "--man")
	if err != nil {
		return nil, err
	}
	files := []file{{name: "share/man/man1/gobolt.1", data: []byte(page)}}
	for _, link := range links() {
		files = append(files, file{name: "share/man/man1/" + link + ".1", target: "gobolt.1"})
	}
	files, err = appendMatches(files, docFolder, ".", "*.md", "docs/*.md", "docs/*.png")
	if err != nil {
		return nil, err
	}
	modules, err := runGo([]string{"GOOS=linux"}, "list", "-deps", "-f", "{{with .Module}}{{.Path}} {{.Dir}}{{else}}go {{.Root}}{{end}}", commandFolder)
	if err != nil {
		return nil, err
	}
	for _, line := range slices.Compact(slices.Sorted(strings.Lines(modules))) {
		module, dir, _ := strings.Cut(strings.TrimSpace(line), " ")
		files, err = appendMatches(files, path.Join(docFolder, "licenses", module), dir, "*LICENSE*", "NOTICE*")
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}

// appendMatches adds the files of dir that match a pattern, as members of folder.
func appendMatches(files []file, folder, dir string, patterns ...string) ([]file, error) {
	for _, pattern := range patterns {
		names, err := fs.Glob(os.DirFS(dir), pattern)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			data, err := os.ReadFile(filepath.Join(dir, name))
			if err != nil {
				return nil, err
			}
			files = append(files, file{name: path.Join(folder, name), data: data})
		}
	}
	return files, nil
}

// runGo returns what the go command prints. Without cgo, what it builds is static.
func runGo(env []string, args ...string) (string, error) {
	cmd := exec.Command("go", args...)
	cmd.Env = slices.Concat(os.Environ(), env, []string{"CGO_ENABLED=0"})
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w", args[0], err)
	}
	return string(out), nil
}
