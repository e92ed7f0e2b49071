package rewrite

import (
	"os"
	"path/filepath"
	"strings"
)

// resolved returns an absolute path, without symbolic links as far as it exists.
func resolved(path string) string {
	path, _ = filepath.Abs(path)
	if followed, err := filepath.EvalSymlinks(path); err == nil {
		return followed
	}
	if path == "" {
		return "" // the current folder is gone
	}
	return filepath.Join(resolved(filepath.Dir(path)), filepath.Base(path))
}

// isWithin reports whether path is folder, or lies below it. Both are resolved.
func isWithin(path, folder string) bool {
	return strings.HasPrefix(path+"/", strings.TrimSuffix(folder, "/")+"/")
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
