package main

import (
	"errors"
	"runtime"
	"slices"
	"sync"
)

// peerOptimizes is false for the stripped library, which llvm-bolt refuses.
func peerOptimizes(name string) bool { return name != "libperl" }

// peerInstruments is also false for clang, on which llvm-bolt and perf2bolt take more than 8 GiB.
func peerInstruments(name string) bool { return peerOptimizes(name) && name != "clang" }

// isLarge picks the programs on which llvm-bolt is too slow to be timed more than once.
func isLarge(name string) bool { return name == "glslang" || name == "mariadb" || name == "clang" }

func isPeer(variant string) bool { return variant == peer || variant == peerBest }

// existing returns those of the variants that can be made of a program.
func existing(name string, variants []string) []string {
	return slices.DeleteFunc(slices.Clone(variants), func(variant string) bool { return isPeer(variant) && !peerOptimizes(name) })
}

// optimizers returns the chosen tools that can optimize a program.
func (b *bench) optimizers(name string) []string { return existing(name, b.tools) }

// instrumenters returns the chosen tools that can instrument a program.
func (b *bench) instrumenters(name string) []string {
	return slices.DeleteFunc(slices.Clone(b.tools), func(tool string) bool { return tool == peer && !peerInstruments(name) })
}

// eachProgram does work that is not timed for several programs at once, the largest first.
func (b *bench) eachProgram(work func(index int, name string) error) error {
	const mostAtOnce = 4 // llvm-bolt takes gigabytes for each large program
	slots := make(chan struct{}, min(runtime.GOMAXPROCS(0), mostAtOnce))
	errs := make([]error, len(b.names))
	var running sync.WaitGroup
	for i, name := range slices.Backward(b.names) {
		slots <- struct{}{}
		running.Add(1)
		go func() {
			defer running.Done()
			errs[i] = work(i, name)
			<-slots
		}()
	}
	running.Wait()
	return errors.Join(errs...)
}
