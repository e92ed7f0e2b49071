// Package debuginfo lets debuggers, symbolizers and profilers judge the DWARF and BTF that gobolt handles.
package debuginfo

import (
	"testing"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

var gobolt harness.Gobolt

func TestMain(m *testing.M) { harness.Main(m, &gobolt) }
