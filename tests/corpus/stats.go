package corpus

import (
	"encoding/json"
	"fmt"
	"os"
)

// FreePercent returns the share of code bytes that are free, from a file that
// gobolt's --stats wrote.
func FreePercent(statsFile string) (float64, error) {
	text, err := os.ReadFile(statsFile)
	if err != nil {
		return 0, err
	}
	var stats struct{ Bytes struct{ Free, Total float64 } }
	if err := json.Unmarshal(text, &stats); err != nil {
		return 0, fmt.Errorf("%s: %w", statsFile, err)
	}
	if stats.Bytes.Total == 0 {
		return 0, fmt.Errorf("%s: no bytes.total", statsFile)
	}
	return 100 * stats.Bytes.Free / stats.Bytes.Total, nil
}
