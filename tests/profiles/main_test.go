// Package profiles reads each format of profile, and checks the layouts that profiles lead to.
package profiles

import (
	"testing"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

var gobolt harness.Gobolt

func TestMain(m *testing.M) { harness.Main(m, &gobolt) }
