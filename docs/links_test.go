// Package docs holds the manual, and the test that its links lead somewhere.
package docs

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

var (
	fencedCode  = regexp.MustCompile("(?ms)^```.*?^```")
	inlineCode  = regexp.MustCompile("`[^`\n]*`")
	link        = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	punctuation = regexp.MustCompile(`[^\pL\pN_ -]`)
)

func TestLinksResolve(t *testing.T) {
	tree := os.DirFS("..")
	pages := markdownFiles(t, tree)
	if !slices.Contains(pages, "README.md") {
		t.Fatalf("README.md is not among the pages %q", pages)
	}
	for _, page := range pages {
		for _, target := range brokenLinks(t, tree, page) {
			t.Errorf("%s: the link to %s leads nowhere", page, target)
		}
	}
}

func TestBrokenLinksAreFound(t *testing.T) {
	tree := fstest.MapFS{
		"docs/a.md": {Data: []byte("# Here\n[1](#here) [2](../b.md#gobolts-perfdata) [3](https://example.org/x) `f[4](x)`\n" +
			"[5](gone.md) [6](#gone) [7](../b.md#comment)\n")},
		"b.md": {Data: []byte("## gobolt's `perf.data`\n```\n# comment\n```\n")},
	}
	want := []string{"gone.md", "#gone", "../b.md#comment"}
	if got := brokenLinks(t, tree, "docs/a.md"); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func markdownFiles(t *testing.T, tree fs.FS) []string {
	var pages []string
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if name == ".git" && entry.IsDir() {
			return fs.SkipDir
		}
		if path.Ext(name) == ".md" {
			pages = append(pages, name)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return pages
}

// brokenLinks returns the page's relative links that name no file, or no heading in it.
func brokenLinks(t *testing.T, tree fs.FS, page string) []string {
	var broken []string
	text := inlineCode.ReplaceAllString(prose(t, tree, page), "")
	for _, match := range link.FindAllStringSubmatch(text, -1) {
		target := match[1]
		if !strings.Contains(target, ":") && !resolves(t, tree, page, target) {
			broken = append(broken, target)
		}
	}
	return broken
}

func resolves(t *testing.T, tree fs.FS, page, target string) bool {
	relative, anchor, _ := strings.Cut(target, "#")
	file := page
	if relative != "" {
		file = path.Join(path.Dir(page), relative)
	}
	if _, err := fs.Stat(tree, file); err != nil {
		return false
	}
	return anchor == "" || slices.Contains(anchors(prose(t, tree, file)), anchor)
}

// anchors names the headings as GitHub does.
func anchors(text string) []string {
	var names []string
	for _, match := range heading.FindAllStringSubmatch(text, -1) {
		words := punctuation.ReplaceAllString(strings.ToLower(match[1]), "")
		names = append(names, strings.ReplaceAll(words, " ", "-"))
	}
	return names
}

// prose returns a page without its code blocks, whose comments look like headings.
func prose(t *testing.T, tree fs.FS, page string) string {
	data, err := fs.ReadFile(tree, page)
	if err != nil {
		t.Fatal(err)
	}
	return fencedCode.ReplaceAllString(string(data), "")
}
