// Package module presents a loadable module of the kernel as a linked file, and makes a module of that file's rewrite.
//
// Linking does what the kernel's loader would do, at made-up addresses, and leaves room for more code, more ORC rows and
// counters. All relocations are kept, and follow their fields through the rewrite. Unlinking zeroes those fields again,
// relocates the new code, and gives back the room that was not used.
package module

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/table/kernel"
)

// signatureMark ends a signed module.
const signatureMark = "~Module signature appended~\n"

// Unwrap returns the linked form of the module in data, which may be compressed, and the module as an object file.
// Both are nil if data is no module. Only object is nil if it is one for another machine, which is merely unpacked.
func Unwrap(data []byte) (linked []byte, object *input.File, err error) {
	plain, err := decompress(data)
	if err != nil || !isObject(plain) {
		return nil, nil, err
	}
	object, err = input.Parse(plain)
	switch {
	case err != nil:
		return nil, nil, err
	case !kernel.IsModule(object):
		return nil, nil, nil
	case object.Machine != elf.EM_X86_64 || object.Class != elf.ELFCLASS64:
		return plain, nil, nil
	}
	linked, err = link(object, object)
	return linked, object, err
}

// LinkLike links a rewritten module with the room that its original got, so that the two can be compared.
func LinkLike(rewritten, original *input.File) (*input.File, error) {
	data, err := link(rewritten, original)
	if err != nil {
		return nil, err
	}
	linked, err := input.Parse(data)
	if err != nil {
		return nil, err
	}
	linked.Object = rewritten
	return linked, nil
}

// isObject reports whether data starts like a little-endian relocatable file.
func isObject(data []byte) bool {
	return len(data) >= objectHeadSize && bytes.HasPrefix(data, []byte(elf.ELFMAG)) &&
		elf.Data(data[elf.EI_DATA]) == elf.ELFDATA2LSB && elf.Type(binary.LittleEndian.Uint16(data[elf.EI_NIDENT:])) == elf.ET_REL
}

// objectHeadSize is the bytes that isObject needs.
const objectHeadSize = elf.EI_NIDENT + 2

// Losses describes what a module has that its rewrite will lack.
func Losses(object *input.File) (warnings []string) {
	if bytes.HasSuffix(object.Data, []byte(signatureMark)) {
		warnings = append(warnings, "cut off the module's signature, which cannot fit the new code; where the kernel demands one, sign the output with your own key")
	}
	if slices.ContainsFunc(object.Sections, isDWARF) {
		warnings = append(warnings, "dropped the module's DWARF, which describes the old layout of the code")
	}
	for _, s := range object.Sections {
		if isLeftOut(s) && !isDWARF(s) && s.Relocs != nil {
			warnings = append(warnings, fmt.Sprintf("dropped the section %q, which describes the old layout of the module", s.Name))
		}
	}
	return warnings
}

// Name returns the name under which the kernel lists a module, or "".
func Name(f *input.File) string {
	if info := f.Section(".modinfo"); info != nil {
		for field := range bytes.SplitSeq(info.Data, []byte{0}) {
			if name, is := bytes.CutPrefix(field, []byte("name=")); is {
				return string(name)
			}
		}
	}
	return ""
}
