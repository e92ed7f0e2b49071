package corpus

import (
	"bytes"
	"cmp"
	"debug/elf"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"
)

// SampleProfile writes timer samples of the named program's train workload to
// the fdata file out. It stands in for perf2bolt, which needs more than 8 GiB
// for clang.
func (c Corpus) SampleProfile(name string, scale float64, out string) error {
	scratch, err := os.MkdirTemp("", "corpus")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)

	binary, err := filepath.EvalSymlinks(c.Path(name)) // as perf will name it
	if err != nil {
		return err
	}
	// A sample every 20 µs overruns perf's default buffer.
	data := filepath.Join(scratch, "perf.data")
	record := []string{"perf", "record", "-q", "--no-buildid", "-e", "cpu-clock:u", "-c", "20000", "-m", "32M", "-o", data, "--"}
	if _, err := c.Run(name, binary, Workload{Input: "train", Scale: scale, Runner: record}); err != nil {
		return err
	}
	script, err := Output(exec.Command("perf", "script", "-i", data, "-F", "ip", "--show-mmap-events"))
	if err != nil {
		return err
	}
	fdata, err := samplesToFdata(binary, countSamples(string(script), binary))
	if err != nil {
		return err
	}
	return os.WriteFile(out, fdata, 0o666)
}

// countSamples reads perf script's output for one process, and counts the
// samples in binary by file offset.
func countSamples(script, binary string) map[uint64]int {
	codeMapping := regexp.MustCompile(`\[(\w+)\((\w+)\) @ (\w+) .*\]: r-xp ` + regexp.QuoteMeta(binary) + `$`)
	counts := map[uint64]int{}
	var start, size, offset uint64
	for line := range strings.Lines(script) {
		line = strings.TrimSpace(line)
		if m := codeMapping.FindStringSubmatch(line); m != nil {
			fmt.Sscan(strings.Join(m[1:], " "), &start, &size, &offset)
		} else if ip, err := strconv.ParseUint(line, 16, 64); err == nil && ip-start < size {
			counts[ip-start+offset]++
		}
	}
	return counts
}

// samplesToFdata turns sample counts by file offset into no_lbr records.
func samplesToFdata(binary string, counts map[uint64]int) ([]byte, error) {
	file, err := elf.Open(binary)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	functions, err := fdataFunctions(file)
	if err != nil {
		return nil, err
	}

	var records bytes.Buffer
	for _, offset := range slices.Sorted(maps.Keys(counts)) {
		address := loadAddress(file, offset)
		i := sort.Search(len(functions), func(i int) bool { return functions[i].Value > address }) - 1
		if i >= 0 && address-functions[i].Value < functions[i].Size {
			fmt.Fprintf(&records, "1 %s %x %d\n", functions[i].Name, address-functions[i].Value, counts[offset])
		}
	}
	if records.Len() == 0 {
		return nil, fmt.Errorf("%s: perf took no sample in any function", binary)
	}
	return append([]byte("no_lbr cpu-clock:u:\n"), records.Bytes()...), nil
}

// fdataFunctions returns the functions in address order, named as in fdata:
// the Nth local symbol of a name is name/N.
func fdataFunctions(file *elf.File) ([]elf.Symbol, error) {
	symbols, err := file.Symbols()
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(symbols, func(a, b elf.Symbol) int { return cmp.Compare(a.Value, b.Value) })
	var functions []elf.Symbol
	locals := map[string]int{}
	for _, s := range symbols {
		if elf.ST_BIND(s.Info) == elf.STB_LOCAL {
			locals[s.Name]++
			s.Name += "/" + strconv.Itoa(locals[s.Name])
		}
		if elf.ST_TYPE(s.Info) == elf.STT_FUNC && s.Size > 0 {
			functions = append(functions, s)
		}
	}
	return functions, nil
}

// loadAddress returns the address of a file offset, or 0 if it is not loaded.
func loadAddress(file *elf.File, offset uint64) uint64 {
	for _, p := range file.Progs {
		if p.Type == elf.PT_LOAD && offset-p.Off < p.Filesz {
			return p.Vaddr + offset - p.Off
		}
	}
	return 0
}
