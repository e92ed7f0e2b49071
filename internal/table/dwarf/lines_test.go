package dwarf

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"slices"
	"testing"

	"github.com/gobolt/gobolt/internal/elf/input"
)

// lineTableWith returns a table of version 3 with no files.
func lineTableWith(instructionLength byte, program ...byte) []byte {
	header := []byte{instructionLength, 1, 0xfb, 14, 13, 0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1, 0, 0}
	return withLength(slices.Concat([]byte{3, 0}, withLength(header), program))
}

func withLength(data []byte) []byte {
	return append(binary.LittleEndian.AppendUint32(nil, uint32(len(data))), data...)
}

// FuzzLineTable wants any table that can be read to have the same rows once it is written again.
func FuzzLineTable(f *testing.F) {
	for _, instructionLength := range []byte{1, 4} {
		f.Add(lineTableWith(instructionLength,
			0, 9, lineSetAddress, 0, 0x10, 0, 0, 0, 0, 0, 0, lineSetColumn, 7, lineSetPrologueEnd, 0x20, lineCopy,
			lineFixedAdvancePC, 3, 0, lineNegateStmt, 0, 2, lineSetDiscriminator, 5, 0xf0,
			lineConstAddPC, lineAdvanceLine, 0x40, lineSetFile, 2, 0x90, lineAdvancePC, 0x81, 1, 0, 1, lineEndSequence))
	}
	f.Fuzz(func(t *testing.T, section []byte) {
		var in, out lineTable
		if _, err := lineTableStarts(section); err != nil || in.read(section, 0) != nil || in.is64 {
			return
		}
		w := lineWriter{lineHeader: &in.lineHeader}
		for _, s := range in.sequences {
			for _, row := range in.rows[s.first:s.end] {
				w.row(row.at.Unmoved(), row.sourcePlace, row.flags)
			}
			w.endSequence(s.End.Unmoved())
		}
		if err := out.read(withLength(slices.Concat(in.raw, w.program)), 0); err != nil {
			t.Fatal(err)
		}
		same := func(a, b lineSequence) bool {
			return a.Range == b.Range && slices.Equal(in.rows[a.first:a.end], out.rows[b.first:b.end])
		}
		if !slices.EqualFunc(in.sequences, out.sequences, same) {
			t.Errorf("read %+v, and then %+v", in.rows, out.rows)
		}
	})
}

func FuzzCompressedSection(f *testing.F) {
	text := bytes.Repeat([]byte("section "), 20)
	for _, p := range []packing{{method: elf.COMPRESS_ZLIB}, {method: elf.COMPRESS_ZSTD}, {method: elf.COMPRESS_ZLIB, gnu: true}} {
		f.Add(p.pack(text), p.gnu)
	}
	file := &input.File{Class: elf.ELFCLASS64, Order: binary.LittleEndian}
	f.Fuzz(func(t *testing.T, packed []byte, gnu bool) {
		s := &input.Section{Name: ".debug_line", Flags: elf.SHF_COMPRESSED, Data: packed}
		if gnu {
			s.Name = gnuName(s.Name)
			s.Flags = 0
		}
		data, err := readSection(file, s)
		p, _ := packingOf(file, s)
		if err != nil || p.method == 0 {
			return
		}
		s.Data = p.pack(data)
		if again, err := readSection(file, s); err != nil || !bytes.Equal(again, data) {
			t.Errorf("%d bytes came back as %d: %v", len(data), len(again), err)
		}
	})
}
