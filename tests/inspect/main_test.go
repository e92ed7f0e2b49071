// Package inspect tries gobolt inspect and the HTML report.
package inspect

import (
	"testing"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

var gobolt harness.Gobolt

func TestMain(m *testing.M) { harness.Main(m, &gobolt) }
