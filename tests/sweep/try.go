package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/gobolt/gobolt/rewrite"
)

type sweep struct {
	gobolt, scratch string
	workers         int
	seed            uint64
	limit           time.Duration
}

type verdict string

const (
	verified   verdict = "verified"
	refused    verdict = "refused"
	crashed    verdict = "crashed"
	mismatched verdict = "mismatched"
)

// An outcome is what became of one file.
type outcome struct {
	path    string
	verdict verdict
	message string
	code    rewrite.Tally // in bytes
}

func (s sweep) try(ctx context.Context, path string, worker int) outcome {
	ctx, cancel := context.WithTimeout(ctx, s.limit)
	defer cancel()
	out := filepath.Join(s.scratch, fmt.Sprint("shuffled", worker))
	defer os.Remove(out)

	stats, failure := s.run(ctx, refused, "optimize", path, "-o", out, "--shuffle", fmt.Sprint(s.seed), "--stats", "-")
	if failure == nil {
		_, failure = s.run(ctx, mismatched, "verify", path, out)
	}
	if failure != nil {
		failure.path = path
		return *failure
	}
	var result rewrite.Result
	if err := json.Unmarshal(stats, &result); err != nil {
		return outcome{path: path, verdict: crashed, message: "--stats: " + err.Error()}
	}
	return outcome{path: path, verdict: verified, code: result.Bytes}
}

// run runs gobolt. An orderly failure gets the given verdict, and any other is a crash.
func (s sweep) run(ctx context.Context, orderly verdict, args ...string) (stdout []byte, failure *outcome) {
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, s.gobolt, args...)
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err == nil {
		return stdout, nil
	}
	message := strings.TrimSpace(stderr.String() + string(stdout))
	if cmd.ProcessState.ExitCode() != 1 || strings.Contains(message, "internal error") {
		return nil, &outcome{verdict: crashed, message: fmt.Sprintf("%s: %v: %.1000s", args[0], err, message)}
	}
	return nil, &outcome{verdict: orderly, message: fmt.Sprintf("%.1000s", message)}
}
