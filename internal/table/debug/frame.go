package debug

import "github.com/gobolt/gobolt/internal/table"

// rewriteFrames returns the new .debug_frame.
func rewriteFrames(_ *table.Output, debugFrame []byte) ([]byte, error) { return debugFrame, nil }
