package corpus

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gobolt/gobolt/internal/profile/convert"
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
