package overlay

import (
	"crypto/sha256"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// Describe returns the entry for an original, as it is now.
func Describe(path string) (Entry, error) {
	if !isCanonical(path) {
		return Entry{}, fmt.Errorf("%q is not a clean, absolute path", path)
	}
	f, info, err := openRegular(path)
	if err != nil {
		return Entry{}, err
	}
	defer f.Close()
	e := Entry{Path: path, Size: info.Size()}
	if isSettled(info) {
		e.Stamp = stamp(info)
	}
	// Processors compute both of these about as fast as the file can be read. Whoever could forge
	// an original to match could as well put any code in it.
	ieee, castagnoli := crc32.NewIEEE(), crc32.New(crc32.MakeTable(crc32.Castagnoli))
	if _, err := io.Copy(io.MultiWriter(ieee, castagnoli), f); err != nil {
		return Entry{}, err
	}
	e.Checksum = fmt.Sprintf("%08x%08x", ieee.Sum32(), castagnoli.Sum32())
	return e, nil
}

// stamp changes whenever the file does, as no program can set the time of a change of status.
func stamp(info fs.FileInfo) string {
	stat := info.Sys().(*syscall.Stat_t)
	return fmt.Sprintf("%d:%d:%d:%d", stat.Dev, stat.Ino, stat.Mtim.Nano(), stat.Ctim.Nano())
}

// isSettled reports whether another change would get another time, as the file system's clock has ticked.
func isSettled(info fs.FileInfo) bool {
	changed := time.Unix(info.Sys().(*syscall.Stat_t).Ctim.Unix())
	tick := 20 * time.Millisecond
	if changed.Nanosecond() == 0 {
		tick = 2 * time.Second
	}
	// Read-only images give all their files one made-up time.
	return changed.Unix() > 1 && time.Since(changed) > tick
}

// Unchanged reports whether the original still has the contents that Describe saw.
func (e Entry) Unchanged() bool {
	info, err := os.Stat(e.Path)
	if err != nil || info.Size() != e.Size {
		return false
	}
	if stamp(info) == e.Stamp {
		return true
	}
	note := e.notePath()
	if note != "" && readNote(note) == stamp(info)+" "+e.Checksum {
		return true
	}
	now, err := Describe(e.Path)
	if err != nil {
		return false
	}
	if note != "" && now.Stamp != "" && os.MkdirAll(filepath.Dir(note), 0o700) == nil {
		// A note that is lost or cut short only costs another reading.
		os.WriteFile(note, []byte(now.Stamp+" "+now.Checksum), 0o600)
	}
	return now.Checksum == e.Checksum
}

// notePath is where the checksum of a large original is remembered with its present stamp, so that
// a folder from another machine starts as fast as one made here. It is empty if there is no such place.
func (e Entry) notePath() string {
	const quickToRead = 1 << 20
	cache, err := os.UserCacheDir()
	if err != nil || e.Size < quickToRead {
		return ""
	}
	// Under sudo, HOME may be that of another user.
	info, err := os.Stat(cache)
	if err != nil {
		info, err = os.Stat(filepath.Dir(cache))
	}
	if err != nil || !isOurs(info) {
		return ""
	}
	return filepath.Join(cache, "gobolt", fmt.Sprintf("%x", sha256.Sum256([]byte(e.Path))))
}

func readNote(path string) string {
	f, info, err := openRegular(path)
	if err != nil {
		return ""
	}
	defer f.Close()
	if !isOurs(info) {
		return ""
	}
	text, _ := io.ReadAll(io.LimitReader(f, 256))
	return string(text)
}

func isOurs(info fs.FileInfo) bool { return int(info.Sys().(*syscall.Stat_t).Uid) == os.Geteuid() }
