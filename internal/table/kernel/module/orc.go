package module

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
)

// A module's ORC table is in no order, and each place has a relocation. In the linked
// form it is like a kernel's: sorted, without relocations, and filled up with copies of its last row.
const (
	orcPlaces, orcRules       = ".orc_unwind_ip", ".orc_unwind"
	orcPlaceSize, orcRuleSize = 4, 6
)

type orcRow struct {
	at   addr.In
	rule [orcRuleSize]byte
}

// rank puts a row that only ends a section before a real one at its address, as the loader does.
func (r *orcRow) rank() byte {
	const registers, flags = 4, 5
	return min(r.rule[registers]|r.rule[flags], 1)
}

func readORC(places, rules *section) []orcRow {
	rows := make([]orcRow, len(places.data)/orcPlaceSize)
	for i := range rows {
		rows[i].at = isa.Rel32.Address(places.data[i*orcPlaceSize:], places.start+addr.In(i*orcPlaceSize))
		copy(rows[i].rule[:], rules.data[i*orcRuleSize:])
	}
	return rows
}

// writeORC stores count rows, of which those beyond rows repeat the last.
func writeORC(places, rules *section, rows []orcRow, count uint64) {
	places.resize(count*orcPlaceSize, 0)
	rules.resize(count*orcRuleSize, 0)
	places.relocs = nil
	for i := range int(count) {
		row := &rows[min(i, len(rows)-1)]
		isa.Rel32.Put(places.data[i*orcPlaceSize:], int64(row.at-places.start)-int64(i*orcPlaceSize))
		copy(rules.data[i*orcRuleSize:], row.rule[:])
	}
}

func (o *object) linkORC(room uint64) error {
	places, rules := o.section(orcPlaces), o.section(orcRules)
	if places == nil && rules == nil {
		return nil
	}
	errDamaged := errors.New("its ORC table does not have a rule and a relocated place in the code for each row; the file is damaged")
	if places == nil || rules == nil || len(rules.relocs) > 0 {
		return errDamaged
	}
	count := uint64(len(places.relocs))
	if count > room || room*orcRuleSize > uint64(countersStart-orcRulesStart) {
		return fmt.Errorf("has too many ORC rows (%d)", count)
	}
	if places.size != count*orcPlaceSize || rules.size != count*orcRuleSize || uint64(len(rules.data)) != rules.size {
		return errDamaged
	}
	for _, r := range places.relocs {
		home := r.symbol.home
		if r.field() != isa.Rel32 || home == nil || !home.isCode() || uint64(r.symbol.Value)+uint64(r.addend) > home.size {
			return errDamaged
		}
	}
	if count == 0 {
		return nil
	}
	rows := readORC(places, rules)
	slices.SortStableFunc(rows, func(a, b orcRow) int { return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.rank(), b.rank())) })
	writeORC(places, rules, rows, room)
	return nil
}

// unlinkORC drops the rows that only fill up, and relocates the others.
func (o *object) unlinkORC(names *namer) error {
	places, rules := o.section(orcPlaces), o.section(orcRules)
	if places == nil {
		return nil
	}
	rows := slices.Compact(readORC(places, rules))
	// The loader may put any code behind a section, so no rule may hold beyond its end.
	for i, row := range rows {
		if row.rank() > 0 && (i+1 == len(rows) || names.near(rows[i+1].at) != names.near(row.at)) {
			return fmt.Errorf("the ORC rule at %s does not end in its section; the file is damaged", row.at)
		}
	}
	writeORC(places, rules, rows, uint64(len(rows)))
	for i, row := range rows {
		if err := names.relocate(places, uint64(i*orcPlaceSize), row.at); err != nil {
			return err
		}
	}
	return nil
}
