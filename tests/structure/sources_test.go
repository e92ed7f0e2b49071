// Package structure holds the source to the shape that docs/architecture.md describes.
package structure

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"
)

const (
	root   = "../.."
	module = "github.com/gobolt/gobolt/"
)

// source is a Go file that is no test.
type source struct {
	*ast.File
	path string // from the root
}

func (s source) folder() string { return path.Dir(s.path) }

func importPath(spec *ast.ImportSpec) string { return strings.Trim(spec.Path.Value, "\"`") }

// readSources parses the module's files, whatever machine they are built for.
func readSources(t *testing.T) []source {
	t.Helper()
	var sources []source
	err := fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (entry.Name() == "testdata" || strings.HasPrefix(entry.Name(), ".")):
			return fs.SkipDir
		case !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(root, name), nil, parser.SkipObjectResolution)
		sources = append(sources, source{file, name})
		return err
	})
	if err != nil || len(sources) == 0 {
		t.Fatalf("found %d files: %v", len(sources), err)
	}
	return sources
}

// matches reports whether a folder is the pattern, or is at or below it if that ends in "/...".
func matches(pattern, folder string) bool {
	top, isTree := strings.CutSuffix(pattern, "/...")
	return folder == top || isTree && strings.HasPrefix(folder, top+"/")
}
