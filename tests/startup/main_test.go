// Package startup tries the code that gobolt adds to run before a program does: hooks and huge pages.
package startup

import (
	"testing"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

var gobolt harness.Gobolt

func TestMain(m *testing.M) { harness.Main(m, &gobolt) }
