package corpus

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/gobolt/gobolt/internal/convert"
)

// Record writes timer samples of the named program's train workload to the perf.data file out.
// A short period overruns perf's default buffer, which "-m" among the options enlarges.
func (c Corpus) Record(name string, scale float64, period time.Duration, out string, options ...string) error {
	record := append([]string{"perf", "record", "-q", "-N", "-e", "cpu-clock:u", "-c", fmt.Sprint(period.Nanoseconds()), "-o", out}, options...)
	_, err := c.Run(name, c.Path(name), Workload{Input: "train", Scale: scale, Runner: append(record, "--")})
	return err
}

// SampleProfile writes timer samples of the named program's train workload to the fdata file out.
func (c Corpus) SampleProfile(name string, scale float64, out string) error {
	scratch, err := os.MkdirTemp("", "corpus")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)

	data := filepath.Join(scratch, "perf.data")
	if err := c.Record(name, scale, 20*time.Microsecond, data, "-m", "32M"); err != nil {
		return err
	}
	file, err := os.Create(out)
	if err != nil {
		return err
	}
	job := convert.Job{Binary: c.Path(name), Profiles: []string{data}}
	_, err = convert.Run(context.Background(), job, convert.Output{Writer: file, Format: convert.Fdata})
	return errors.Join(err, file.Close())
}

// SamplesByFunction sums the sample records of fdata.
func SamplesByFunction(fdata string) (map[string]int64, error) {
	counts := map[string]int64{}
	for line := range strings.Lines(fdata) {
		words := strings.Fields(line)
		if len(words) > 0 && (words[0] == "no_lbr" || words[0] == "boltedcollection") {
			continue
		}
		if len(words) != 4 {
			return nil, fmt.Errorf("%q is no sample record", line)
		}
		count, err := strconv.ParseInt(words[3], 10, 64)
		if err != nil {
			return nil, err
		}
		counts[words[1]] += count
	}
	return counts, nil
}
