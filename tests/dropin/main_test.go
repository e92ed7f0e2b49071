// Package dropin installs gobolt, and runs it in place of llvm-bolt's tools.
package dropin

import (
	"testing"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

var gobolt harness.Gobolt

func TestMain(m *testing.M) { harness.Main(m, &gobolt) }
