package pclntab

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// tableOf has that many entries of 16 bytes, which all share one record. Its lines are the table at offset 1.
func tableOf(count int, name string, values []byte) (Header, [PartCount][]byte) {
	record := Go120.NewRecord(0)
	record.SetValuesOffset(Line, 1)
	records := append(make([]byte, IndexSize(count)), record.Bytes...)
	for i := range count + 1 {
		PutEntry(records, i, uint32(16*i), uint32(IndexSize(count)))
	}
	return Header{Magic: Go120, Quantum: 1, Count: uint64(count)},
		[PartCount][]byte{Names: []byte(name + "\x00"), Units: make([]byte, 4), Files: []byte("a.go\x00"), Values: append([]byte{0}, values...), Records: records}
}

func TestRunsSurviveEncoding(t *testing.T) {
	want := Runs{}.Extend(4, -1).Extend(8, 7).Extend(12, 7).Extend(1<<20, math.MinInt32).Extend(1<<21, math.MaxInt32)
	data := want.Append(nil, 4)
	h, parts := tableOf(1, "main.f", append(data, 2, 2))
	h.Quantum = 4
	table, err := New(h, parts)
	if err != nil {
		t.Fatal(err)
	}
	got, encoded := table.AppendRuns(nil, 1), table.valuesAt(1)
	if !slices.Equal(got, want) || len(got) != 4 || !bytes.Equal(encoded, data) {
		t.Errorf("got %v from %x, want %v from %x", got, encoded, want, data)
	}
	if got.At(3).Value != -1 || got.At(4) != (Run{12, 7}) || got.At(1<<30).Value != math.MaxInt32 {
		t.Errorf("At is wrong on %v", got)
	}
	if r := table.Record(0); table.Name(r.NameOffset()) != "main.f" || table.FileName(r, 0) != "a.go" || table.FileName(r, 1) != "" || table.FileName(r, -1) != "" {
		t.Error("the names are wrong")
	}
}

func TestValuesEndWhereTheRuntimeStops(t *testing.T) {
	for _, want := range [][]byte{{2, 1, 0}, {0, 4, 0}, {2, 0x80, 1, 0}, {2, 1, 4, 0, 0}, {0, 0, 0}, {0x82, 1, 1, 4, 0, 0}} {
		table, err := New(tableOf(1, "f", append(slices.Clone(want), 0, 4, 0)))
		if err != nil {
			t.Fatal(err)
		}
		if got := table.valuesAt(1); !bytes.Equal(got, want) {
			t.Errorf("got %x, want %x", got, want)
		}
	}
}

func randomRuns(random *rand.Rand) (runs Runs) {
	for range random.IntN(40) {
		runs = runs.Extend(runs.End()+1+random.Uint32N(200), random.Int32N(300)-2)
	}
	return runs
}

func TestCursorAgreesWithASearch(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		runs := randomRuns(random)
		cursor, at := runs.Cursor(), uint32(0)
		for range 100 {
			at += random.Uint32N(150)
			if random.IntN(4) == 0 {
				at = random.Uint32N(runs.End() + 10)
			}
			if got, want := cursor.At(at), runs.At(at); got != want {
				t.Fatalf("at %d of %v: got %v, want %v", at, runs, got, want)
			}
		}
	}
}

func TestKeptValuesAreThereOnce(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	old := &Table{Header: Header{Magic: Go120, Quantum: 1}}
	old.Parts[Values] = []byte{0}
	var records []Record
	wantSize := 1
	for i := range 200 {
		r, values := Go120.NewRecord(0), randomRuns(random).Extend(1<<20, 400).Append(nil, 1)
		r.SetValuesOffset(Line, uint32(len(old.Parts[Values])))
		old.Parts[Values] = append(old.Parts[Values], values...)
		if i%3 != 0 {
			r.SetValuesOffset(FileNumber, r.ValuesOffset(Line))
			records, wantSize = append(records, r), wantSize+len(values)
		}
	}
	kept := old.NewKept()
	for _, r := range slices.Backward(records) {
		kept.Add(r)
	}
	end := kept.Pack(1)
	now := &Table{Header: old.Header}
	now.Parts[Values] = slices.Concat(slices.AppendSeq([][]byte{{0}}, kept.All)...)
	if len(now.Parts[Values]) != wantSize || end != uint64(wantSize) {
		t.Fatalf("%d bytes end at %d, want %d", len(now.Parts[Values]), end, wantSize)
	}
	for _, r := range records {
		want := old.AppendRuns(nil, r.ValuesOffset(Line))
		kept.Redirect(r)
		got := now.AppendRuns(nil, r.ValuesOffset(Line))
		if !slices.Equal(got, want) || r.ValuesOffset(FileNumber) != r.ValuesOffset(Line) || r.ValuesOffset(FrameSize) != 0 {
			t.Fatalf("the record %x has %v, want %v", r.Bytes, got, want)
		}
	}
}

func TestHintsAreNeverTooHigh(t *testing.T) {
	table, err := New(tableOf(1000, "f", []byte{2, 1, 0}))
	if err != nil {
		t.Fatal(err)
	}
	hints := make([]byte, BucketsSize(table.Start(table.Len())))
	table.PutBuckets(hints)
	for at := range int(table.Start(table.Len())) {
		bucket := hints[at/bucketSpan*bucketSize:]
		if hint := int(order.Uint32(bucket)) + int(bucket[4+at%bucketSpan/256]); hint > at/16 || hint <= at/16-16 {
			t.Fatalf("the hint for %d is %d", at, hint)
		}
	}
}

func TestEndlessSharingIsRefused(t *testing.T) {
	if _, err := New(tableOf(10000, "f", bytes.Repeat([]byte{2, 1}, 100000))); err == nil || !strings.Contains(err.Error(), "more values") {
		t.Errorf("values: %v", err)
	}
	if _, err := New(tableOf(10000, strings.Repeat("f", 60000), []byte{2, 1, 0})); err == nil || !strings.Contains(err.Error(), "longer names") {
		t.Errorf("names: %v", err)
	}
}

func FuzzTable(f *testing.F) {
	_, parts := tableOf(2, "f", []byte{0, 4, 0x82, 1, 3, 2, 0, 0})
	f.Add(uint8(2), false, parts[Records], parts[Values])
	f.Add(uint8(2), true, parts[Records], []byte{0, 0x82, 0, 1, 0x82, 0, 1})
	f.Fuzz(func(t *testing.T, count uint8, isOld bool, records, values []byte) {
		h := Header{Magic: Go120, Quantum: 1, Count: uint64(count)}
		if isOld {
			h.Magic = Go118
		}
		table, err := New(h, [PartCount][]byte{values, values, values, values, records})
		if err != nil {
			return
		}
		for i := range table.Len() {
			r := table.Record(i).WithUnsafePoints()
			table.Name(r.NameOffset())
			r.FuncdataOffset(InlineTree)
			for slot := range r.Slots() {
				runs, encoded := table.AppendRuns(nil, r.ValuesOffset(slot)), table.valuesAt(r.ValuesOffset(slot))
				alone := Table{Header: h, Parts: [PartCount][]byte{Values: append([]byte{0}, encoded...)}}
				if again := alone.AppendRuns(nil, 1); !slices.Equal(again, runs) {
					t.Fatalf("a copy of %x gives %v, not %v", encoded, again, runs)
				}
				table.FileName(r, runs.At(0).Value)
				if call, ok := h.Magic.InlinedCall(values, runs.Highest()); ok {
					table.Name(call.NameOffset())
				}
			}
		}
	})
}
