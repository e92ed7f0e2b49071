package train

import (
	"os"
	"path/filepath"
	"syscall"

	"github.com/gobolt/gobolt/internal/atomicfile"
)

// maxEntries bounds the search for hard links, as some may be anywhere on a large disk.
const maxEntries = 200_000

// HardLinks returns the paths of a file, starting with the one given. No table lists
// them, so it searches: the file's folder, those of PATH, the current one, and then
// ever further from these.
func HardLinks(file string) []string {
	found := []string{file}
	var wanted syscall.Stat_t
	if syscall.Stat(file, &wanted) != nil {
		return found
	}
	isOnDevice := func(dir string) bool {
		var stat syscall.Stat_t
		return syscall.Stat(dir, &stat) == nil && stat.Dev == wanted.Dev
	}
	isWanted := func(path string) bool {
		var stat syscall.Stat_t
		return syscall.Lstat(path, &stat) == nil && stat.Dev == wanted.Dev && stat.Ino == wanted.Ino
	}
	var queue []string
	seen := map[string]bool{}
	visit := func(dir string) {
		if !seen[dir] {
			seen[dir] = true
			queue = append(queue, dir)
		}
	}
	visit(filepath.Dir(file))
	for _, dir := range append(filepath.SplitList(os.Getenv("PATH")), ".") {
		if dir, err := atomicfile.Resolve(dir); err == nil {
			visit(dir)
		}
	}
	read := 0
	for len(queue) > 0 && len(found) < int(wanted.Nlink) && read < maxEntries {
		dir := queue[0]
		queue = queue[1:]
		if dir != filepath.Dir(file) && !isOnDevice(dir) {
			continue
		}
		visit(filepath.Dir(dir))
		entries, _ := os.ReadDir(dir)
		read += len(entries)
		for _, entry := range entries {
			path := filepath.Join(dir, entry.Name())
			if entry.IsDir() {
				visit(path)
			} else if entry.Type().IsRegular() && path != file && isWanted(path) {
				found = append(found, path)
			}
		}
	}
	return found
}
