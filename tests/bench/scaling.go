package main

import (
	"bytes"
	"fmt"
	"log"
	"math"
	"os"
	"strings"
)

// A shape is a kind of input that can be made in any size.
type shape struct {
	name string
	// size is that of the smaller input.
	size int
	// source is the assembly of a program that exits with 0.
	source func(size int) string
	// copies says that the program stays small, and its profile is repeated.
	copies bool
}

var shapes = []shape{
	{name: "blocks", size: 10_000, source: manyBlocks},
	{name: "functions", size: 50_000, source: manyFunctions},
	{name: "profile", size: 50_000, source: manyFunctions, copies: true},
}

// manyBlocks is a loop of diamonds, whose branches depend on a random number. Some lead far ahead, and some are never taken.
func manyBlocks(blocks int) string {
	var s strings.Builder
	s.WriteString(".globl main\n.type main, @function\nmain: .cfi_startproc\nmov $300, %edx\nmov $1, %eax\n")
	diamonds := blocks / 4
	for i := range diamonds {
		fmt.Fprintf(&s, ".L%d: imul $69069, %%eax\ninc %%eax\ntest $%d, %%eax\njz .L%d\n", i, (2<<(i%9)-1)<<16, min(i+1+i*7%50, diamonds))
		fmt.Fprintf(&s, "test $%d, %%eax\njz 1f\nadd $%d, %%ecx\njmp .L%d\n1: xor %%eax, %%ecx\n", i%3<<24, i, i+1)
	}
	fmt.Fprintf(&s, ".L%d: dec %%edx\njnz .L0\nxor %%eax, %%eax\nret\n.cfi_endproc\n.size main, . - main\n", diamonds)
	return s.String()
}

// manyFunctions is a tree of calls. Each function has a path that never runs, and calls one leaf that all share.
func manyFunctions(functions int) string {
	var s strings.Builder
	s.WriteString(".globl main\n.type main, @function\nmain: push %rax\ncall f1\npop %rcx\nxor %eax, %eax\nret\n.size main, . - main\n")
	s.WriteString(".type leaf, @function\nleaf: ret\n.size leaf, . - leaf\n")
	for i := 1; i <= functions; i++ {
		fmt.Fprintf(&s, ".p2align 4\n.type f%d, @function\nf%[1]d: .cfi_startproc\ntest %%rsp, %%rsp\njnz 1f\nmovabs $%[1]d, %%rax\n1: call leaf\n", i)
		for callee := 2 * i; callee <= min(2*i+1, functions); callee++ {
			fmt.Fprintf(&s, "call f%d\n", callee)
		}
		fmt.Fprintf(&s, "ret\n.cfi_endproc\n.size f%d, . - f%[1]d\n", i)
	}
	return s.String()
}

var scaledColumns = []string{"input", "ten times the input"}

// measureScaling takes gobolt's time and memory on inputs of two sizes.
func measureScaling(b *bench) ([]table, error) {
	wall := table{topic: scaledTime, unit: fmt.Sprintf("seconds, best of %d", b.runs), format: "%.3f", columns: scaledColumns}
	memory := table{topic: scaledMemory, unit: "MiB resident", format: "%.1f", columns: scaledColumns}
	for _, s := range shapes {
		log.Printf("scaling the %s", s.name)
		rows := map[string]*[2]row{}
		for _, factor := range []int{1, 10} {
			commands, err := b.scaledJobs(s, factor)
			if err != nil {
				return nil, err
			}
			for _, command := range commands {
				best, peak := math.Inf(1), 0.0
				for range b.runs {
					seconds, mebibytes, err := b.timeCommand(command)
					if err != nil {
						return nil, err
					}
					best = min(best, seconds)
					peak = max(peak, mebibytes)
				}
				job := command[1]
				if rows[job] == nil {
					rows[job] = &[2]row{{program: s.name + ", " + job}, {program: s.name + ", " + job}}
				}
				r := rows[job]
				r[0].cells, r[1].cells = append(r[0].cells, cell{value: best}), append(r[1].cells, cell{value: peak})
			}
			if err := run(b.path("out", "scaled.opt")); err != nil {
				return nil, err
			}
		}
		for _, job := range []string{"optimize", "instrument"} {
			if r := rows[job]; r != nil {
				wall.rows, memory.rows = append(wall.rows, r[0]), append(memory.rows, r[1])
			}
		}
	}
	return []table{wall, memory}, nil
}

// scaledJobs makes an input and its profile, and returns the commands to time.
func (b *bench) scaledJobs(s shape, factor int) ([][]string, error) {
	size, copies := s.size*factor, 1
	if s.copies {
		size, copies = s.size, factor
	}
	source := []byte(s.source(size) + `.section .note.GNU-stack, ""` + "\n")
	if err := os.WriteFile(b.path("out", "scaled.s"), source, 0o666); err != nil {
		return nil, err
	}
	in, err := b.cached("scaled", func(path string) error {
		return run("gcc", "-Wl,--emit-relocs", "-o", path, b.path("out", "scaled.s"))
	}, b.path("out", "scaled.s"))
	if err != nil {
		return nil, err
	}
	tool, counting, profile := b.path(gobolt), b.path("out", "scaled.inst"), b.path("out", "scaled.fdata")
	instrument := []string{tool, "instrument", in, "-o", counting}
	for _, command := range [][]string{{"rm", "-f", counting + ".profile"}, instrument, {counting}, {tool, "profile", "convert", in, counting + ".profile", "-o", profile}} {
		if err := run(command...); err != nil {
			return nil, err
		}
	}
	records, err := os.ReadFile(profile)
	if err == nil {
		err = os.WriteFile(profile, bytes.Repeat(records, copies), 0o666)
	}
	optimize := []string{tool, "optimize", in, "-o", b.path("out", "scaled.opt"), "--data", profile}
	if s.copies {
		return [][]string{optimize}, err
	}
	return [][]string{optimize, instrument}, err
}
