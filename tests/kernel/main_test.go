// Package kernel tries the gobolt command on Linux kernels, and on small files like them.
package kernel

import (
	"fmt"
	"os"
	"testing"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

// gobolt is the command under test, built once.
var gobolt harness.Gobolt

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "gobolt-tests")
	if err == nil {
		defer os.RemoveAll(dir)
		gobolt, err = harness.BuildGobolt(dir)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.RemoveAll(dir)
		os.Exit(1)
	}
	m.Run()
}
