// Release builds gobolt's archives. Run it in the root of the source:
//
//	go run ./internal/tool/release -version v1.2.3
package main

import (
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/gobolt/gobolt/internal/atomicfile"
)

func main() {
	version := flag.String("version", "devel", "the version, for the archives' names and gobolt --version")
	dir := flag.String("o", "dist", "the folder to write to")
	flag.Parse()
	if flag.NArg() > 0 {
		fmt.Fprintf(os.Stderr, "release: unexpected argument %q; use -version VERSION and -o FOLDER\n", flag.Arg(0))
		os.Exit(2)
	}
	if err := release(*version, *dir); err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

// release writes nothing until all is built.
func release(version, dir string) error {
	if !regexp.MustCompile(`^\w[\w.+-]*$`).MatchString(version) {
		return fmt.Errorf("the version %q cannot be part of a file name; give one such as v1.2.3", version)
	}
	if _, err := os.Stat(commandFolder); err != nil {
		return errors.New(commandFolder + " is missing; run this in the root of gobolt's source")
	}
	shared, err := sharedFiles()
	if err != nil {
		return err
	}
	var outputs []file
	var sums strings.Builder
	for _, arch := range []string{"amd64", "arm64"} {
		programs, err := programFiles(version, arch)
		if err != nil {
			return err
		}
		name := fmt.Sprintf("gobolt-%s-linux-%s", version, arch)
		data, err := archive(name, append(programs, shared...))
		if err != nil {
			return err
		}
		outputs = append(outputs, file{name: name + ".tar.gz", data: data})
		fmt.Fprintf(&sums, "%x  %s.tar.gz\n", sha256.Sum256(data), name)
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	for _, f := range append(outputs, file{name: "SHA256SUMS", data: []byte(sums.String())}) {
		path := filepath.Join(dir, f.name)
		if err := atomicfile.WriteFile(path, f.data, 0o644); err != nil {
			return err
		}
		fmt.Println(path)
	}
	return nil
}
