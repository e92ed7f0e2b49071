package pclntab

import "math/bits"

// Kept is some of a table's values, packed in their old order. Each is there once, however many records share it.
type Kept struct {
	from *Table
	// starts has a bit for each old offset that is kept, and before counts the bits in the earlier words.
	starts []uint64
	before []uint32
	// offsets are the new ones, in order.
	offsets []uint32
}

// NewKept starts with none.
func (t *Table) NewKept() *Kept {
	return &Kept{from: t, starts: make([]uint64, len(t.Parts[Values])/64+1)}
}

// Add keeps the values of a record.
func (k *Kept) Add(r Record) {
	for slot := range r.Slots() {
		if old := r.ValuesOffset(slot); old != 0 {
			k.starts[old/64] |= 1 << (old % 64)
		}
	}
}

// All yields the bytes of each.
func (k *Kept) All(yield func([]byte) bool) {
	for i, word := range k.starts {
		for ; word != 0; word &= word - 1 {
			if !yield(k.from.valuesAt(uint32(64*i + bits.TrailingZeros64(word)))) {
				return
			}
		}
	}
}

// Pack lays them out from an offset on, and returns where they end. Nothing may be added afterwards.
func (k *Kept) Pack(at uint64) (end uint64) {
	k.before = make([]uint32, len(k.starts))
	count := 0
	for i, word := range k.starts {
		k.before[i] = uint32(count)
		count += bits.OnesCount64(word)
	}
	k.offsets = make([]uint32, 0, count)
	for values := range k.All {
		k.offsets = append(k.offsets, uint32(at))
		at += uint64(len(values))
	}
	return at
}

// Redirect gives a copy of a record that was added the offsets of the packed values.
func (k *Kept) Redirect(r Record) {
	for slot := range r.Slots() {
		if old := r.ValuesOffset(slot); old != 0 {
			lower := k.starts[old/64] & (1<<(old%64) - 1)
			r.SetValuesOffset(slot, k.offsets[int(k.before[old/64])+bits.OnesCount64(lower)])
		}
	}
}
