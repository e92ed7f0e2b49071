package kernel

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/format/cursor"
	"github.com/gobolt/gobolt/internal/isa"
)

const (
	orcPlaceSize = 4
	orcRuleSize  = 6
	// orcHash is the kernel's digest of its definition of a rule, since Linux 6.4.
	orcHash = "fe5d32bf581bd63b2ca9a5c65ba5a625eab3fe24"

	orcRegSP         = 5
	orcRegSPIndirect = 9
)

// orcLayout says what the flags of a rule mean. All else is the same in both.
type orcLayout uint8

const (
	orcTwoBitType   orcLayout = iota // without .orc_header
	orcThreeBitType                  // adds the types "undefined" and "end of stack"
)

// orcRule says how to find the caller's frame. The zero rule says that it is not known.
type orcRule struct {
	spOffset, bpOffset int16
	registers, flags   uint8
}

// orcRow is a rule that holds from an address up to the next row.
type orcRow[Address addr.In | addr.Out] struct {
	at   Address
	rule orcRule
	// gap says that it only marks bytes that never run.
	gap bool
}

func (r orcRule) spBase() uint8 { return r.registers & 0xf }

// deeper returns the rule for a stack pointer that is lower by depth.
func (r orcRule) deeper(depth uint16) orcRule {
	switch offset := int(r.spOffset) + int(depth); {
	case depth == 0:
	case r.spBase() == orcRegSP && offset <= math.MaxInt16:
		r.spOffset = int16(offset)
	case r.spBase() == orcRegSP || r.spBase() == orcRegSPIndirect:
		return orcRule{} // no rule can say it
	}
	return r
}

// kind names the rule's type, and is empty for flags that the layout lacks.
func (l orcLayout) kind(r orcRule) string {
	kinds := [8]string{"undefined", "end", "call", "regs", "partial regs"}
	switch {
	case r.flags > 0xf || r.spBase() > orcRegSPIndirect || r.registers>>4 > orcRegSPIndirect:
		return ""
	case l == orcThreeBitType:
		return kinds[r.flags&7]
	case r.spBase() != 0:
		return kinds[2+r.flags&3]
	case r.flags>>2 != 0:
		return "end"
	}
	return "undefined"
}

// orcLayoutOf tells the layout from the content of .orc_header, which is nil if there is none.
func orcLayoutOf(header []byte) (orcLayout, error) {
	if header == nil {
		return orcTwoBitType, nil
	}
	if hex.EncodeToString(header) != orcHash {
		return 0, fmt.Errorf(".orc_header names an ORC layout that is not known (%.20x); build the kernel with CONFIG_UNWINDER_FRAME_POINTER", header)
	}
	return orcThreeBitType, nil
}

// decodeORC returns the rows of the two arrays as they are stored. base is the address of places.
func decodeORC(layout orcLayout, base addr.In, places, rules []byte) ([]orcRow[addr.In], error) {
	count := len(places) / orcPlaceSize
	if len(places)%orcPlaceSize != 0 || len(rules) != count*orcRuleSize {
		return nil, fmt.Errorf("ORC table size error: .orc_unwind_ip has %d bytes and .orc_unwind %d, not %d and %d for each row; the file is damaged",
			len(places), len(rules), orcPlaceSize, orcRuleSize)
	}
	rows := make([]orcRow[addr.In], count)
	p, c := cursor.New(".orc_unwind_ip", places, binary.LittleEndian), cursor.New(".orc_unwind", rules, binary.LittleEndian)
	calls, others := 0, 0
	for i := range rows {
		row := &rows[i]
		row.at = base + addr.In(i*orcPlaceSize) + addr.In(int32(p.U32()))
		row.rule = orcRule{int16(c.U16()), int16(c.U16()), c.U8(), c.U8()}
		switch layout.kind(row.rule) {
		case "":
			return nil, fmt.Errorf(".orc_unwind: row %d, for %s, fits no known ORC layout; build the kernel with CONFIG_UNWINDER_FRAME_POINTER", i, row.at)
		case "call":
			calls++
		case "partial regs":
			others++
		}
	}
	// The newer layout's "call" reads as the older one's "partial regs".
	if layout == orcTwoBitType && others > calls {
		return nil, errors.New(".orc_unwind does not have the layout of a kernel without .orc_header; use the file as the linker left it")
	}
	return rows, nil
}

func byAddress(a, b orcRow[addr.In]) int { return cmp.Compare(a.at, b.at) }

// effectiveORC returns the rows that a search can find and that change the
// rule. Of several at one address, the kernel takes the last.
func effectiveORC(stored []orcRow[addr.In]) []orcRow[addr.In] {
	if !slices.IsSortedFunc(stored, byAddress) {
		// The kernel's build sorts them so, with the ends of sections first.
		stored = slices.Clone(stored)
		slices.SortStableFunc(stored, func(a, b orcRow[addr.In]) int {
			return cmp.Or(byAddress(a, b), cmp.Compare(min(a.rule.registers|a.rule.flags, 1), min(b.rule.registers|b.rule.flags, 1)))
		})
	}
	rows := make([]orcRow[addr.In], 0, len(stored))
	for i, row := range stored {
		hidden := i+1 < len(stored) && stored[i+1].at == row.at
		if !hidden && (len(rows) == 0 || rows[len(rows)-1].rule != row.rule) {
			rows = append(rows, row)
		}
	}
	return rows
}

// encodeORC fills both arrays, of which places lies at base. Copies of the last row fill what is left.
func encodeORC(rows []orcRow[addr.Out], base addr.Out, places, rules []byte) error {
	for i := range len(places) / orcPlaceSize {
		row, rule := rows[min(i, len(rows)-1)], rules[i*orcRuleSize:]
		if !isa.Rel32.Put(places[i*orcPlaceSize:], int64(row.at-base)-int64(i*orcPlaceSize)) {
			return fmt.Errorf("the code at %s is too far from .orc_unwind_ip", row.at)
		}
		binary.LittleEndian.PutUint16(rule, uint16(row.rule.spOffset))
		binary.LittleEndian.PutUint16(rule[2:], uint16(row.rule.bpOffset))
		rule[4], rule[5] = row.rule.registers, row.rule.flags
	}
	return nil
}
