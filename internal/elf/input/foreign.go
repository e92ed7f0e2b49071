package input

import (
	"bytes"
	"errors"
	"fmt"
)

// notELF says what a file is instead, if that suggests a cure.
func notELF(data []byte) error {
	const bootHeader = 0x202 // where Linux's boot protocol has its signature
	if len(data) > bootHeader && bytes.HasPrefix(data[bootHeader:], []byte("HdrS")) {
		return errors.New("is a compressed kernel image (bzImage), not an ELF file; this command needs its vmlinux")
	}
	for _, format := range []struct{ name, magic string }{
		{"gzip", "\x1f\x8b"}, {"xz", "\xfd7zXZ\x00"}, {"zstd", "\x28\xb5\x2f\xfd"}, {"bzip2", "BZh"}, {"lz4", "\x02\x21\x4c\x18"}, {"lz4", "\x04\x22\x4d\x18"},
	} {
		if bytes.HasPrefix(data, []byte(format.magic)) {
			return fmt.Errorf("is compressed with %s, not an ELF file; decompress it or, for a kernel, use its bzImage or vmlinux", format.name)
		}
	}
	return errors.New("is not an ELF file")
}
