package main

import (
	"fmt"
	"runtime"
	"runtime/debug"
)

// version is reported when the build has no module version, as in a build from
// a source archive. Set it with -ldflags "-X main.version=v1.2.3".
var version = "devel"

func versionLine() string {
	v := version
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		v = info.Main.Version
	}
	return fmt.Sprintf("gobolt %s (%s, %s/%s)\n", v, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
