package main

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

const (
	// commandLimit allows for the largest download or rewrite.
	commandLimit = 20 * time.Minute
	// workloadLimit is when a workload is taken to hang.
	workloadLimit = 3 * time.Minute
)

// run returns what a command prints. Nothing in its process group outlives it.
func run(ctx context.Context, env []string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, commandLimit)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Env, cmd.Stdout, cmd.Stderr = env, &stdout, &stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	cmd.WaitDelay = 5 * time.Second
	if err := cmd.Start(); err != nil {
		return "", err
	}
	err := cmd.Wait()
	_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // As a rule the group is gone.
	if ctx.Err() != nil {
		err = ctx.Err()
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", filepath.Base(args[0]), err, abridge(strings.TrimSpace(stderr.String())))
	}
	return stdout.String(), nil
}

// abridge keeps both ends of a long message: a crash opens with its cause, and a failing tool ends with it.
func abridge(message string) string {
	const kept = 700
	if len(message) <= 2*kept {
		return message
	}
	return message[:kept] + "\n...\n" + message[len(message)-kept:]
}

// shellWords joins words into a shell command.
func shellWords(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return strings.Join(quoted, " ")
}
