package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"slices"
	"strings"
)

// The heap may grow by a share of what is live, since a large program needs the memory, but always
// by some bytes, since a small one would spend a third of its time collecting. Instrumenting gets
// more of them, as it assembles every function.
const (
	heapGrowthPercent = 20
	usualSlack        = 6 << 20
	instrumentSlack   = 16 << 20
)

// paceCollector sets the garbage collector's target for a command line, unless GOGC does.
func paceCollector(args []string) {
	switch {
	case os.Getenv("GOGC") != "":
	case slices.ContainsFunc(args, func(arg string) bool { return strings.TrimLeft(arg, "-") == "instrument" }):
		keepSlack(instrumentSlack)
	default:
		keepSlack(usualSlack)
	}
}

// keepSlack sets the target, and does so again after each collection.
func keepSlack(slack uint64) {
	const leastHeap = 4 << 20 // the runtime takes the percentage of no less
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(int(max(heapGrowthPercent, 100*slack/max(leastHeap, live[0].Value.Uint64()))))
	runtime.AddCleanup(new(*byte), keepSlack, slack)
}
