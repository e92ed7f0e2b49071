package main

import "debug/elf"

// measureSize sums the memory that each variant's segments take.
func measureSize(b *bench) ([]table, error) {
	t := table{topic: loadedSize, unit: "KiB", format: "%.0f", columns: b.variants()}
	return b.tabulate(t, func(name, variant string) (float64, error) {
		file, err := elf.Open(b.binary(name, variant))
		if err != nil {
			return 0, err
		}
		defer file.Close()
		var size uint64
		for _, p := range file.Progs {
			if p.Type == elf.PT_LOAD {
				size += p.Memsz
			}
		}
		return float64(size) / 1024, nil
	})
}
