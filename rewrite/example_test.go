package rewrite_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/gobolt/gobolt/rewrite"
)

const greeter = `#include <stdio.h>
int main(int argc, char **argv) { return argc > 9 ? fputs("too many\n", stderr) : puts("hello") < 0; }`

// build links a program that keeps its relocations, in a new folder.
func build() (program string, remove func()) {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	program = filepath.Join(dir, "greeter")
	compile := exec.Command("gcc", "-O2", "-Wl,--emit-relocs", "-x", "c", "-", "-o", program)
	compile.Stdin = strings.NewReader(greeter)
	if err := compile.Run(); err != nil {
		log.Fatal(err)
	}
	return program, func() { os.RemoveAll(dir) }
}

func ExampleOptimize() {
	program, remove := build()
	defer remove()
	profile := program + ".fdata"
	if err := os.WriteFile(profile, []byte("0 [unknown] 0 1 main 0 0 1\n"), 0o644); err != nil {
		log.Fatal(err)
	}

	result, err := rewrite.Optimize(context.Background(), rewrite.Options{
		Input:    program,
		Output:   program + ".opt",
		Profiles: []string{profile},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("functions moved:", result.Functions.Moved)

	greeting, err := exec.Command(program + ".opt").Output()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(string(greeting))
	// Output:
	// functions moved: 1
	// hello
}
