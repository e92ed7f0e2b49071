// Package forms tries the forms of relocation, symbol and table that linkers and compilers write.
package forms

import (
	"testing"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

var gobolt harness.Gobolt

func TestMain(m *testing.M) { harness.Main(m, &gobolt) }
