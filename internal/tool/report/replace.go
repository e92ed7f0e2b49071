package report

import "github.com/gobolt/gobolt/internal/atomicfile"

// CheckReplaceable returns an error if writing a page to path would destroy another kind of file.
func CheckReplaceable(path string) error {
	return atomicfile.CheckKind(path, ".html", "<!doctype html>")
}
