package verify

import (
	"bytes"
	"encoding/binary"
	"path/filepath"
	"slices"
	"testing"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/format/cursor"
	"github.com/gobolt/gobolt/tests/internal/harness"
)

const flipsOfEachKind = 200

func TestVerifyRejectsFlippedBits(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string][]string{"pie": {"-fPIE", "-pie"}, "fixed": {"-fno-pie", "-no-pie"}} {
		full := harness.LinkC(t, filepath.Join(t.TempDir(), name), "bfd", append(flags, harness.SamplePath("switches.c"))...)
		stripped, _ := harness.StripApart(t, full)
		for _, in := range []string{full, stripped} {
			for how, args := range map[string][]string{
				"shuffled":     {"optimize", "--shuffle", "1"},
				"optimized":    {"optimize", "--train", "{}"},
				"instrumented": {"instrument"},
			} {
				t.Run(filepath.Base(in)+"/"+how, func(t *testing.T) {
					t.Parallel()
					out := filepath.Join(t.TempDir(), "out")
					gobolt.Must(t, append(args, in, "-o", out)...)
					f := harness.NewFlipper(t, in, out)
					copied, remade := f.InstructionBits(t)
					rules, places := unwindBits(f)
					f.ExpectRejected(t, "copied instructions", copied, flipsOfEachKind)
					f.ExpectRejected(t, "new jumps", remade, flipsOfEachKind)
					f.ExpectRejected(t, "jump-table entries", jumpTableBits(f), flipsOfEachKind)
					f.ExpectRejected(t, "unwind rules", rules, flipsOfEachKind)
					f.ExpectRejected(t, "starts of FDEs", places, flipsOfEachKind)
					f.ExpectRejected(t, "the index of FDEs", unwindIndexBits(f), flipsOfEachKind)
				})
			}
		}
	}
}

// jumpTableBits returns the bits of the tables' copies, and of the words of .rodata that the rewrite changed.
func jumpTableBits(f *harness.Flipper) (bits []harness.Bit) {
	for _, table := range f.Map.TableCopies {
		bits = append(bits, harness.BitsIn(addr.In(table.Out), table.Size())...)
	}
	data := f.Old.Section(".rodata")
	for at := data.Start; at+4 <= data.End; at += 4 {
		if !bytes.Equal(f.Old.BytesAt(at, 4), f.New.BytesAt(at, 4)) {
			bits = append(bits, harness.BitsIn(at, 4)...)
		}
	}
	return bits
}

// unwindIndexBits returns the bits by which .eh_frame_hdr leads to the FDEs of moved code.
func unwindIndexBits(f *harness.Flipper) (bits []harness.Bit) {
	const headerSize, entrySize = 12, 8
	index := f.New.Section(".eh_frame_hdr")
	for at := index.Start + headerSize; at+entrySize <= index.End; at += entrySize {
		if code := index.Start + addr.In(int32(binary.LittleEndian.Uint32(index.From(at)))); f.Map.FragmentAt(code.Unmoved()) != nil {
			bits = append(bits, harness.BitsIn(at+4, 4)...)
		}
	}
	return bits
}

// unwindBits returns, for moved code, the bits of the FDEs' start addresses, and
// those of each offset that is stated last for a row that starts at a copied instruction.
func unwindBits(f *harness.Flipper) (rules, places []harness.Bit) {
	copiedTo := map[addr.In]bool{}
	for i := range f.Map.Fragments {
		for s := range f.Map.Fragments[i].Spans {
			for n := range s.OutSize {
				copiedTo[addr.In(s.Out)+addr.In(n)] = s.Kind == addrmap.Copied
			}
		}
	}
	frames := f.New.Section(".eh_frame")
	for at := frames.Start; at+4 <= frames.End; {
		record := frames.From(at)
		record = record[:4+binary.LittleEndian.Uint32(record)]
		c := cursor.New("FDE", record, binary.LittleEndian)
		if length, cie := c.U32(), c.U32(); length != 0 && cie != 0 {
			code := at + 8 + addr.In(int32(c.U32()))
			c.U32()
			c.Bytes(c.ULEB())
			if f.Map.FragmentAt(code.Unmoved()) != nil {
				places = append(places, harness.BitsIn(at+8, 4)...)
				for row, operand := range lastOffsets(&c) {
					if copiedTo[code+row] {
						rules = append(rules, harness.BitsIn(at+operand, 1)[:7]...)
					}
				}
			}
		}
		at += addr.In(len(record))
	}
	slices.SortStableFunc(rules, func(a, b harness.Bit) int { return int(a.At - b.At) })
	return rules, places
}

// lastOffsets maps each row's distance from the start of the code to the place of its last operand, if that is an offset.
func lastOffsets(c *cursor.Cursor) map[addr.In]addr.In {
	const advance, offset, restore = 1, 2, 3
	const nop, advance1, advance2, remember, recall, defCFA, defRegister, defOffset = 0, 2, 3, 0xa, 0xb, 0xc, 0xd, 0xe
	operands := map[addr.In]addr.In{}
	for row := addr.In(0); c.More(); {
		switch op := c.U8(); {
		case op == nop || op == remember:
		case op>>6 == advance:
			row += addr.In(op & 0x3f)
		case op == advance1:
			row += addr.In(c.U8())
		case op == advance2:
			row += addr.In(c.U16())
		case op>>6 == offset || op == defOffset || op == defCFA:
			if op == defCFA {
				c.ULEB()
			}
			operands[row] = addr.In(c.Offset())
			c.ULEB()
		case op == defRegister:
			c.ULEB()
		case op>>6 == restore || op == recall:
			delete(operands, row)
		default:
			delete(operands, row)
			return operands
		}
	}
	return operands
}
