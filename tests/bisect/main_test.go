// Package bisect tries the ways to find a function by its name or its fault, and to leave it alone.
package bisect

import (
	"testing"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

var gobolt harness.Gobolt

func TestMain(m *testing.M) { harness.Main(m, &gobolt) }
