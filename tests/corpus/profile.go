package corpus

import (
	"os"
	"os/exec"
	"path/filepath"
)

// CountProfile writes the edge counts of the named program's train workload to
// the fdata file out, an absolute path. It uses llvm-bolt's instrumentation,
// which needs more than 8 GiB for clang.
func (c Corpus) CountProfile(name string, scale float64, out string) error {
	scratch, err := os.MkdirTemp("", "corpus")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)

	instrumented := filepath.Join(scratch, name)
	instrument := exec.Command(LLVMBolt, c.Path(name), "-o", instrumented, "-instrument", "-instrumentation-file="+out)
	if _, err := Output(instrument); err != nil {
		return err
	}
	_, err = c.Run(name, instrumented, Workload{Input: "train", Scale: scale})
	return err
}
