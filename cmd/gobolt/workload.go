package main

import (
	"os"

	"github.com/gobolt/gobolt/internal/atomicfile"
	"github.com/gobolt/gobolt/rewrite"
)

func workloadTable(w *rewrite.Workload) []flag {
	return []flag{
		{"train", "", "COMMAND", trainFlags, "profile this shell command, which runs the input by its path or as {}", setCommand(&w.Command)},
		{"load", "", "COMMAND", trainFlags, "give the server that --train starts its work; the server is then stopped", setCommand(&w.Load)},
		{"ready", "", "COMMAND", trainFlags, "before --load, repeat this until it succeeds, and drop the counts so far", setCommand(&w.Ready)},
		{"timeout", "", "TIME", trainFlags, "the limit for a training run, such as 90s or 2h; a server's is 1h", setDuration(&w.Timeout)},
		{"allow-failure", "", "", trainFlags, "take the counts although the training exits with an error", setBool(&w.AllowFailure)},
		{"save-profile", "", "FILE", optimizeFlags, "keep the counts of --train, for --data; with --all, a folder", setPath(&w.SaveProfile)},
	}
}

// checkWorkload refuses the flags that need another.
func (s settings) checkWorkload() error {
	for _, f := range workloadTable(&s.workload) {
		if s.has(f.name) && s.workload.Command == "" {
			return usagef("%s goes with --train 'COMMAND'", dashed(f.name))
		}
	}
	switch saved := s.workload.SaveProfile; {
	case s.has("ready") && !s.has("load"):
		return usagef("--ready needs --load 'COMMAND', which gives the server its work")
	case saved == standardOutput:
		return usagef("--save-profile needs a file name")
	case saved != "" && atomicfile.Overwrites(saved, s.stats):
		return usagef("two outputs name %s", saved)
	}
	return nil
}

// workloadOn returns the workload with its standard files.
func (s settings) workloadOn(out console) rewrite.Workload {
	w := s.workload
	w.Stdin, w.Stdout, w.Stderr = os.Stdin, out.stdout, out.stderr
	resultIsPrinted := s.stats == standardOutput || s.options.Output == "/dev/stdout" || s.options.Report == "/dev/stdout"
	if resultIsPrinted {
		w.Stdout = out.stderr
	}
	return w
}
