// Package golang rewrites Go programs, and lets their runtime and Go's tools judge the result.
package golang

import (
	"testing"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

var gobolt harness.Gobolt

func TestMain(m *testing.M) { harness.Main(m, &gobolt) }
