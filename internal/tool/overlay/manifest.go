// Package overlay reads and writes a folder of rewritten copies, which mirrors the originals' absolute
// paths, and decides which copies may stand in for their originals. docs/formats.md has the format.
package overlay

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"unicode/utf8"
)

// ManifestName is the file that lists a folder's copies.
const ManifestName = "gobolt-manifest.json"

const (
	version         = 1
	maxManifestSize = 16 << 20
)

// Manifest lists the originals of which a folder has copies.
type Manifest struct{ Files []Entry }

// Entry is an original, as it was when its copy was made.
type Entry struct {
	// Path is absolute, and has no symbolic links.
	Path string `json:"path"`
	// Links are other hard links of the original, which get the copy too. Describe leaves them to its caller.
	Links    []string `json:"links,omitempty"`
	Size     int64    `json:"size"`
	Checksum string   `json:"checksum"`
	// Stamp, if not empty, spares reading an original that has not been touched.
	Stamp string `json:"stamp,omitempty"`
}

// document is the stored form, in which paths are escaped.
type document struct {
	Version int     `json:"version"`
	Files   []Entry `json:"files"`
}

// CopyOf returns the place of an original's copy in dir.
func CopyOf(dir, original string) string { return filepath.Join(dir, original) }

// ProfileSuffix follows the mirrored path of an original in a folder of saved profiles.
const ProfileSuffix = ".profile"

// ProfileOf returns the place of an original's saved profile in dir.
func ProfileOf(dir, original string) string { return CopyOf(dir, original) + ProfileSuffix }

// Encode returns the contents of the manifest's file.
func (m *Manifest) Encode() []byte {
	doc := document{Version: version, Files: []Entry{}}
	for _, e := range m.Files {
		stored := e
		stored.Path, stored.Links = escape(e.Path), nil
		for _, link := range e.Links {
			stored.Links = append(stored.Links, escape(link))
		}
		doc.Files = append(doc.Files, stored)
	}
	data, _ := json.MarshalIndent(doc, "", "  ") // strings and integers cannot fail
	return append(data, '\n')
}

// escape writes the bytes that JSON cannot hold as %XX.
func escape(path string) string {
	var out strings.Builder
	for path != "" {
		r, size := utf8.DecodeRuneInString(path)
		if r == '%' || r == utf8.RuneError && size == 1 {
			fmt.Fprintf(&out, "%%%02X", path[0])
		} else {
			out.WriteString(path[:size])
		}
		path = path[size:]
	}
	return out.String()
}

// Read reads the manifest of dir.
func Read(dir string) (*Manifest, error) {
	path := filepath.Join(dir, ManifestName)
	f, _, err := openRegular(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, fmt.Errorf("%s: there is no %s in it; name a folder that 'gobolt optimize --all' wrote", dir, ManifestName)
	}
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxManifestSize+1))
	if err != nil {
		return nil, err
	}
	m, err := decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return m, nil
}

func decode(data []byte) (*Manifest, error) {
	if len(data) > maxManifestSize {
		return nil, fmt.Errorf("a manifest may have at most %d MiB", maxManifestSize>>20)
	}
	var doc document
	// A field of the wrong type does not keep the others from being read, so a later version is known as such.
	err := json.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), &doc)
	if doc.Version > version {
		return nil, fmt.Errorf("it is of version %d, and this gobolt reads only version %d; use a newer gobolt", doc.Version, version)
	}
	if err == nil {
		err = doc.unescapeAndCheck()
	}
	if err != nil {
		return nil, fmt.Errorf("damaged: %w; make the folder again", err)
	}
	return &Manifest{Files: doc.Files}, nil
}

func (doc *document) unescapeAndCheck() error {
	if doc.Version != version {
		return errors.New("it has no version")
	}
	seen := map[string]bool{}
	for i := range doc.Files {
		e := &doc.Files[i]
		if e.Size < 0 || e.Checksum == "" {
			return fmt.Errorf("%q lacks its size or checksum", e.Path)
		}
		names := []*string{&e.Path}
		for j := range e.Links {
			names = append(names, &e.Links[j])
		}
		for _, name := range names {
			path, err := url.PathUnescape(*name)
			if err != nil || !isCanonical(path) {
				return fmt.Errorf("%q is not a clean, absolute path", *name)
			}
			*name = path
		}
		if seen[e.Path] {
			return fmt.Errorf("%q is listed twice", e.Path)
		}
		seen[e.Path] = true
	}
	return nil
}

func isCanonical(path string) bool {
	return filepath.IsAbs(path) && path != "/" && filepath.Clean(path) == path && !strings.ContainsRune(path, 0)
}

// openRegular does not wait for the writer of a FIFO.
func openRegular(path string) (*os.File, fs.FileInfo, error) {
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, err
	}
	info, err := f.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = fmt.Errorf("%s: not a regular file", path)
	}
	if err != nil {
		f.Close()
		return nil, nil, err
	}
	return f, info, nil
}
