package structure

import (
	"go/ast"
	"path"
	"slices"
	"testing"
)

// A library that prints or exits cannot be used by another program.
func TestOnlyCommandsPrintOrExit(t *testing.T) {
	forbidden := []string{
		"fmt.Print", "fmt.Printf", "fmt.Println", "print", "println",
		"os.Stdout", "os.Stderr", "os.Exit", "syscall.Exit", "golang.org/x/sys/unix.Exit",
	}
	for _, s := range readSources(t) {
		if s.Name.Name == "main" || matches("tests/...", s.folder()) {
			continue
		}
		imports := importsByName(s)
		for _, imported := range imports {
			if imported == "log" || imported == "log/slog" {
				t.Errorf("%s imports %s; return what there is to say, and let the command print it", s.path, imported)
			}
		}
		for node := range ast.Preorder(s.File) {
			if name := usedName(node, imports); slices.Contains(forbidden, name) {
				t.Errorf("%s uses %s; return an error or take an io.Writer", s.path, name)
			}
		}
	}
}

// usedName returns the plain name that a node calls, or the "path.Name" that it selects, or "".
func usedName(node ast.Node, imports map[string]string) string {
	switch node := node.(type) {
	case *ast.CallExpr:
		if function, is := node.Fun.(*ast.Ident); is {
			return function.Name
		}
	case *ast.SelectorExpr:
		if owner, is := node.X.(*ast.Ident); is {
			return imports[owner.Name] + "." + node.Sel.Name
		}
	}
	return ""
}

// importsByName returns the paths that a file imports, by the name under which it knows each.
func importsByName(s source) map[string]string {
	paths := map[string]string{}
	for _, spec := range s.Imports {
		name := path.Base(importPath(spec))
		if spec.Name != nil {
			name = spec.Name.Name
		}
		paths[name] = importPath(spec)
	}
	return paths
}
