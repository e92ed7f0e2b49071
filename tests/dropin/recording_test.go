package dropin

import (
	"debug/elf"
	"encoding/binary"
	"testing"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

// madeUpRecording is what "perf record -o -" might write of a program with fixed addresses,
// since not every machine may record. Each transfer of a counted run gives up to 100 samples.
func madeUpRecording(t *testing.T, program harness.Program, branchStacks bool) []byte {
	t.Helper()
	const (
		recordMmap, recordSample, recordAttr = 1, 9, 64
		inUserSpace                          = 2
		sampleIPAndThread, sampleBranches    = 3, 1 << 11
		attrWords, anyBranch                 = 10, 1 << 3
		thread                               = 7<<32 | 7
	)
	data := binary.LittleEndian.AppendUint64([]byte("PERFILE2"), 16)
	record := func(kind uint64, text string, words ...uint64) {
		tail := make([]byte, (len(text)+7)&^7)
		copy(tail, text)
		data = binary.LittleEndian.AppendUint64(data, kind|inUserSpace<<32|uint64(8+8*len(words)+len(tail))<<48)
		for _, word := range words {
			data = binary.LittleEndian.AppendUint64(data, word)
		}
		data = append(data, tail...)
	}

	attr := [attrWords]uint64{0: 8 * attrWords << 32, 2: 1, 3: sampleIPAndThread}
	if branchStacks {
		attr[3], attr[9] = sampleIPAndThread|sampleBranches, anyBranch
	}
	record(recordAttr, "", attr[:]...)
	file := harness.ReadELF(t, program.Main())
	for _, segment := range file.Progs {
		if segment.Type == elf.PT_LOAD && segment.Flags&elf.PF_X != 0 {
			record(recordMmap, program.Main()+"\x00", thread, segment.Vaddr, segment.Memsz, segment.Off)
		}
	}

	counting := gobolt.Instrumented(t, program)
	counting.Output(t)
	for transfer, count := range gobolt.Counts(t, harness.ProfileOf(counting.Main())) {
		source, knownSource := file.Lookup(transfer.From.Function)
		target, knownTarget := file.Lookup(transfer.To.Function)
		if !knownSource || !knownTarget {
			continue
		}
		from, to := source.Value+transfer.From.Offset, target.Value+transfer.To.Offset
		for range min(count, 100) {
			if branchStacks {
				record(recordSample, "", to, thread, 1, from, to, 0)
			} else {
				record(recordSample, "", to, thread)
			}
		}
	}
	return data
}
