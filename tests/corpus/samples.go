package corpus

import (
	"fmt"
	"time"
)

// Record writes timer samples of the named program's train workload to the perf.data file out.
// A short period overruns perf's default buffer, which "-m" among the options enlarges.
func (c Corpus) Record(name string, scale float64, period time.Duration, out string, options ...string) error {
	record := append([]string{"perf", "record", "-q", "-N", "-e", "cpu-clock:u", "-c", fmt.Sprint(period.Nanoseconds()), "-o", out}, options...)
	_, err := c.Run(name, c.Path(name), Workload{Input: "train", Scale: scale, Runner: append(record, "--")})
	return err
}
