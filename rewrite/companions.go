package rewrite

import (
	"os"
	"path/filepath"

	"github.com/gobolt/gobolt/internal/atomicfile"
	"github.com/gobolt/gobolt/internal/table"
)

// writeCompanions writes the files that belong with the output.
func writeCompanions(companions []table.Companion) error {
	for _, c := range companions {
		if err := os.MkdirAll(filepath.Dir(c.Path), 0o755); err != nil {
			return err
		}
		file, err := atomicfile.Create(c.Path, 0o644)
		if err != nil {
			return err
		}
		if _, err := file.Write(c.Data); err != nil {
			file.Discard()
			return err
		}
		if err := file.Commit(); err != nil {
			return err
		}
	}
	return nil
}
