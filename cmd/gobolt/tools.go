package main

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"
)

// llvmVersion is the release whose command lines the tools take.
const llvmVersion = "22.1.8"

// tools lists the programs that gobolt acts as when it is called by their name.
func tools() []command {
	llvmBolt := llvmBoltForm()
	llvmBolt.defaults.llvmBolt.defaultProfile = "/tmp/prof.fdata"
	llvmBolt.defaults.instrumentation.ReplaceProfile = true
	return []command{llvmBolt, perf2boltTool(), mergeFdataTool()}
}

// toolCalled finds the tool that a program's path names. The name may have a
// version after it, as in Debian, or a machine before it, as Autoconf tries first.
func toolCalled(program string) (command, bool) {
	for _, tool := range tools() {
		if regexp.MustCompile(`(^|-)` + tool.name + `(-\d[\d.]*)?$`).MatchString(filepath.Base(program)) {
			return tool, true
		}
	}
	return command{}, false
}

func runTool(ctx context.Context, tool command, args []string, out console) error {
	args, err := expandArgumentFiles(args)
	if err != nil {
		return err
	}
	switch s, err := parseArgs(tool, args); {
	case err != nil:
		return err
	case s.help:
		return out.print(commandHelp(tool))
	case s.version:
		// Scripts take the number behind "LLVM version".
		return out.print(versionLine() + fmt.Sprintf("  as %s, with the command line of LLVM version %s\n", tool.name, llvmVersion))
	default:
		return tool.run(ctx, out, s)
	}
}
