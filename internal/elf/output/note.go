package output

import "encoding/binary"

// NoteOwner is the owner of the notes that a rewrite leaves in its output.
const NoteOwner = "gobolt"

// NoteType tells our notes apart. A new layout of a note gets a new type.
type NoteType uint32

// NoteOldHeader holds a copy of the ELF header, where that was before the image grew downwards.
// Tools take the low numbers for GNU's, whoever the owner is.
const NoteOldHeader NoteType = 0x474f0001

// NoteCopies holds the address above which all code was added by rewrites without relocations. It follows the address map.
const NoteCopies NoteType = 0x474f0003

// AppendNote appends one of our notes to buf.
func AppendNote(buf []byte, t NoteType, desc []byte) []byte {
	for _, word := range []uint32{uint32(len(NoteOwner) + 1), uint32(len(desc)), uint32(t)} {
		buf = binary.LittleEndian.AppendUint32(buf, word)
	}
	buf = append(append(buf, NoteOwner+"\x00\x00"...), desc...)
	return append(buf, make([]byte, -len(desc)&3)...)
}
