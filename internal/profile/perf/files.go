package perf

import (
	"bytes"
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"
)

// File is a file that was mapped, or the kernel.
type File struct {
	// Path is as the recorded machine had it.
	Path string
	// BuildID is nil if the recording has none. It has at most 20 bytes, and may be padded with zeros.
	BuildID []byte

	// For the kernel, offsets count from the symbol reference, which undoes any random placement.
	reference string
	hidden    bool // the kernel kept its addresses from perf
	// anchors are the offsets of the mappings above which there may be a copy of its code.
	anchors []uint64
	counts
}

const (
	kernelPath = "[kernel.kallsyms]"
	maxBuildID = 20
)

func (f *File) isKernel() bool { return f.Path == kernelPath }

// kernelReference returns the symbol that follows the kernel's name in its mapping.
func kernelReference(mapped string) (symbol string, ok bool) {
	symbol, ok = strings.CutPrefix(mapped, kernelPath)
	return cmp.Or(symbol, "_text"), ok
}

func isAnonymous(mapped string) bool {
	return mapped == "//anon" || strings.HasPrefix(mapped, "/anon_hugepage") || strings.HasPrefix(mapped, "[anon:")
}

// files is all that were mapped. Two builds at one path are two files, if their mappings carry build-ids.
type files struct {
	all    map[fileKey]*File
	listed map[string][]byte // build-ids by path
}

type fileKey struct{ path, buildID string }

func newFiles() files { return files{map[fileKey]*File{}, map[string][]byte{}} }

func (fs files) mapped(path string, id []byte) *File {
	id = keepID(id)
	key := fileKey{path, string(id)}
	if fs.all[key] == nil {
		fs.all[key] = &File{Path: path, BuildID: id}
	}
	return fs.all[key]
}

func (fs files) kernel(reference string, id []byte) *File {
	f := fs.mapped(kernelPath, id)
	f.reference = reference
	return f
}

// identify takes a build-id that is given apart from the mappings.
func (fs files) identify(name string, inKernel bool, id []byte) {
	// If perf found a vmlinux, it lists the kernel under that file's path.
	if isModule := strings.HasPrefix(name, "[") || strings.Contains(path.Base(name), ".ko"); inKernel && !isModule {
		name = kernelPath
	}
	fs.listed[name] = keepID(id)
}

// keepID copies a build-id out of its record. Zeros stand for none.
func keepID(id []byte) []byte {
	if len(bytes.Trim(id, "\x00")) == 0 {
		return nil
	}
	return bytes.Clone(id)
}

// counted returns the files that have counts, with the most samples first.
func (fs files) counted() []*File {
	counted := slices.DeleteFunc(slices.Collect(maps.Values(fs.all)), func(f *File) bool { return f.samples == nil && f.branches == nil })
	slices.SortFunc(counted, func(a, b *File) int {
		return cmp.Or(cmp.Compare(b.total, a.total), cmp.Compare(a.Path, b.Path), bytes.Compare(a.BuildID, b.BuildID))
	})
	for _, f := range counted {
		if f.BuildID == nil {
			f.BuildID = fs.listed[f.Path]
		}
	}
	return counted
}
