package report

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/internal/program"
)

// textOf returns the text of a literal or a concatenation, with a made-up name for each variable in it.
func textOf(e ast.Expr) (text string, hasLiteral bool) {
	switch e := e.(type) {
	case *ast.BasicLit:
		text, err := strconv.Unquote(e.Value)
		return text, err == nil
	case *ast.BinaryExpr:
		x, inX := textOf(e.X)
		y, inY := textOf(e.Y)
		return x + y, inX || inY
	}
	return ".name", false
}

// reasonsInSource finds the reasons that are declared, converted, or given directly to a constraint.
func reasonsInSource(t *testing.T) (reasons []program.Reason) {
	add := func(expressions ...ast.Expr) {
		for _, e := range expressions {
			if text, found := textOf(e); found {
				reasons = append(reasons, program.Reason(text))
			}
		}
	}
	isReason := func(e ast.Expr) bool { return strings.TrimPrefix(types.ExprString(e), "program.") == "Reason" }
	constraints := []string{"Restrict", "Pin", "PinRange", "PinSuspect", "Freeze", "KeepTogether"}
	err := filepath.WalkDir("../../..", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		for node := range ast.Preorder(file) {
			switch n := node.(type) {
			case *ast.ValueSpec:
				if n.Type != nil && isReason(n.Type) {
					add(n.Values...)
				}
			case *ast.CallExpr:
				if method, is := n.Fun.(*ast.SelectorExpr); isReason(n.Fun) || is && slices.Contains(constraints, method.Sel.Name) {
					add(n.Args...)
				}
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return reasons
}

func TestCuresAndReasonsMatch(t *testing.T) {
	reasons := reasonsInSource(t)
	for _, reason := range reasons {
		if cureFor(reason) == generalCure {
			t.Errorf("cures.go has no cure for %q", reason)
		}
	}
	for _, c := range cures {
		for _, pattern := range c.patterns {
			if !slices.ContainsFunc(reasons, func(r program.Reason) bool { return matches(pattern, r) && cureFor(r) == c.cure }) {
				t.Errorf("no reason leads to the cure for %q", pattern)
			}
		}
	}
}
