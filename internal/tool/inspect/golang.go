package inspect

import (
	"fmt"

	"github.com/gobolt/gobolt/internal/elf/gobinary"
	"github.com/gobolt/gobolt/internal/elf/input"
)

// goBuild is how a Go program was built, and what its table of functions holds.
type goBuild struct {
	Version string `json:"version"`
	// Mode is empty if the file does not say.
	Mode      string `json:"build_mode,omitempty"`
	Functions int    `json:"functions"`
	Assembly  int    `json:"assembly"`
	TableSize int    `json:"table_bytes"`
}

// goBuildOf returns nil unless the file has Go's tables in a known form.
func goBuildOf(f *input.File) *goBuild {
	b := gobinary.Find(f)
	if b == nil {
		return nil
	}
	build := &goBuild{Version: b.Build.Version, Mode: b.Build.Mode}
	for _, part := range b.Parts {
		build.TableSize += len(part)
	}
	for frag := range b.Fragments() {
		if !frag.IsGo() || frag.Start != frag.Entry {
			continue
		}
		build.Functions++
		if frag.Record.IsAssembly() {
			build.Assembly++
		}
	}
	return build
}

func (b *goBuild) String() string {
	text := b.Version
	if b.Mode != "" {
		text += ", -buildmode=" + b.Mode
	}
	return fmt.Sprintf("%s; a table of %d bytes lists %d functions, %d of them in assembly", text, b.TableSize, b.Functions, b.Assembly)
}
