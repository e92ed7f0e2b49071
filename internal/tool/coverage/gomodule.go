package coverage

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/gobolt/gobolt/internal/atomicfile"
)

// goModule is the Go module around the current folder. A program that was built with -trimpath
// names that module's files by its path, under which no tool would find them.
type goModule struct{ path, folder string }

var moduleLine = regexp.MustCompile(`(?m)^\s*module\s+"?([^\s"]+)`)

// findGoModule returns the zero value if there is none.
func findGoModule() goModule {
	folder, err := os.Getwd()
	for ; err == nil; folder = filepath.Dir(folder) {
		if name := filepath.Join(folder, "go.mod"); atomicfile.IsRegular(name) {
			text, _ := os.ReadFile(name) // without it, the paths stay as they are
			if match := moduleLine.FindSubmatch(text); match != nil {
				return goModule{string(match[1]), folder}
			}
			break
		}
		if folder == filepath.Dir(folder) {
			break
		}
	}
	return goModule{}
}

// locate returns where a file of the module is, and any other name as it is.
func (m goModule) locate(name string) string {
	rest, isInside := strings.CutPrefix(name, m.path+"/")
	if path := filepath.Join(m.folder, rest); m.path != "" && isInside && filepath.IsLocal(rest) && atomicfile.IsRegular(path) {
		return path
	}
	return name
}

// recorded undoes locate.
func (m goModule) recorded(path string) string {
	if rest, isInside := strings.CutPrefix(path, m.folder+"/"); m.path != "" && isInside {
		return m.path + "/" + rest
	}
	return path
}
