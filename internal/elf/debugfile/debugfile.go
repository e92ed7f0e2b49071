// Package debugfile finds separate debug files where gdb does, on this machine only.
//
// A file that is found is not the user's input. So one that cannot be read, is
// damaged or belongs to another build is passed over without an error.
package debugfile

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
)

const (
	// SystemRoot is searched after the caller's roots.
	SystemRoot = "/usr/lib/debug"
	// LinkSection names a file's debug file, with a checksum.
	LinkSection = ".gnu_debuglink"
	// AltLinkSection names the file in which dwz put the DWARF that several files share, with its build-id.
	AltLinkSection = ".gnu_debugaltlink"
)

// Find opens the debug file of f, which was opened by name, or returns nil. It goes by
// the build-id under each root, and then by the link: beside f, in .debug, and under each root.
func Find(f *input.File, roots []string) *input.File {
	roots = append(slices.Clip(roots), SystemRoot)
	id := BuildID(f)
	describes := func(debug *input.File) bool {
		return !isSameFile(f, debug) && (HasDWARF(debug) || len(debug.Symbols.All) > 0) && f.CheckDebugFile(debug) == nil
	}
	byID := first(buildIDPaths(roots, id), func(debug *input.File) bool { return bytes.Equal(BuildID(debug), id) && describes(debug) })
	if byID != nil {
		return byID
	}
	name, sum := readLink(f)
	if name == "" {
		return nil
	}
	var paths []string
	for _, folder := range foldersOf(f) {
		paths = append(paths, filepath.Join(folder, name), filepath.Join(folder, ".debug", name))
		for _, root := range roots {
			paths = append(paths, filepath.Join(root, folder, name))
		}
	}
	return first(paths, func(debug *input.File) bool {
		defer debug.ReleaseAll()
		return describes(debug) && crc32.ChecksumIEEE(debug.Data) == sum
	})
}

// FindAlt opens the file that the DWARF of f shares with others, or returns nil.
func FindAlt(f *input.File, roots []string) *input.File {
	name, id := AltLink(f)
	if len(id) == 0 {
		return nil
	}
	paths := []string{name}
	if !filepath.IsAbs(name) {
		paths = nil
		for _, folder := range foldersOf(f) {
			paths = append(paths, filepath.Join(folder, name))
		}
	}
	if inRoot, isInSystem := strings.CutPrefix(name, SystemRoot+"/"); isInSystem {
		for _, root := range roots {
			paths = append(paths, filepath.Join(root, inRoot))
		}
	}
	paths = slices.Concat(paths, buildIDPaths(roots, id), buildIDPaths([]string{SystemRoot}, id))
	return first(paths, func(alt *input.File) bool { return bytes.Equal(BuildID(alt), id) })
}

// first opens the first of the files that fits, or returns nil.
func first(paths []string, fits func(*input.File) bool) *input.File {
	for _, path := range paths {
		// Opening a device may have effects.
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
			continue
		}
		f, err := input.Open(path)
		if err != nil {
			continue
		}
		var isFit bool
		err = f.Guard(func() error {
			isFit = fits(f)
			return nil
		})
		if isFit && err == nil {
			return f
		}
		f.Close()
	}
	return nil
}

func isSameFile(a, b *input.File) bool {
	one, err := a.Handle().Stat()
	other, otherErr := b.Handle().Stat()
	return err == nil && otherErr == nil && os.SameFile(one, other)
}

// foldersOf returns the folder of a file's name, and the one that symbolic links lead to.
func foldersOf(f *input.File) []string {
	path, err := filepath.Abs(f.Handle().Name())
	if err != nil {
		return nil
	}
	folders := []string{filepath.Dir(path)}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		folders = append(folders, filepath.Dir(resolved))
	}
	return slices.Compact(folders)
}

// HasDWARF reports whether a file describes its source itself.
func HasDWARF(f *input.File) bool {
	return slices.ContainsFunc(f.Sections, func(s *input.Section) bool {
		return len(s.Data) > 0 && slices.Contains([]string{".debug_info", ".zdebug_info", ".debug_line", ".zdebug_line"}, s.Name)
	})
}

// BuildID returns a file's build-id, which is empty if it has none.
func BuildID(f *input.File) []byte {
	note, _ := f.BuildID()
	return note.Desc
}

// BuildIDPath is where a root has the debug file for a build-id, which is not empty.
func BuildIDPath(root string, id []byte) string {
	return filepath.Join(root, ".build-id", hex.EncodeToString(id[:1]), hex.EncodeToString(id[1:])+".debug")
}

func buildIDPaths(roots []string, id []byte) (paths []string) {
	if len(id) == 0 {
		return nil
	}
	for _, root := range roots {
		paths = append(paths, BuildIDPath(root, id))
	}
	return paths
}

// Link returns the content of a little-endian file's LinkSection. sum is the debug file's CRC-32.
func Link(name string, sum uint32) []byte {
	padded := make([]byte, addr.AlignUp(uint64(len(name))+1, 4))
	copy(padded, name)
	return binary.LittleEndian.AppendUint32(padded, sum)
}

// readLink returns an empty name if f has no link, or a damaged one.
func readLink(f *input.File) (name string, sum uint32) {
	s := f.Section(LinkSection)
	if s == nil {
		return "", 0
	}
	text, _, _ := bytes.Cut(s.Data, []byte{0})
	at := addr.AlignUp(uint64(len(text))+1, 4)
	if at+4 > uint64(len(s.Data)) {
		return "", 0
	}
	return string(text), f.Order.Uint32(s.Data[at:])
}

// AltLink returns what a file's AltLinkSection says, if it has one.
func AltLink(f *input.File) (name string, id []byte) {
	s := f.Section(AltLinkSection)
	if s == nil {
		return "", nil
	}
	text, id, _ := bytes.Cut(s.Data, []byte{0})
	return string(text), id
}
