package gobinary

import (
	"encoding/binary"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/format/cursor"
	"github.com/gobolt/gobolt/internal/format/lines"
)

// Release is the N of Go 1.N.
type Release int

// The releases whose tables are known.
const (
	Oldest Release = 18
	Newest Release = 27
)

func (r Release) String() string { return "Go 1." + strconv.Itoa(int(r)) }

// Build is what a file says of how it was made.
type Build struct {
	Release Release
	// Version is the whole name of the tool chain, which lists its experiments too.
	Version string
	// Mode is the -buildmode, or empty if the file does not say.
	Mode string
}

const (
	buildInfoSection = ".go.buildinfo"
	buildInfoMagic   = "\xff Go buildinf:"
)

var (
	releasePattern = regexp.MustCompile(`^go1\.([0-9]{1,3})`)
	modePattern    = regexp.MustCompile(`(?m)^build\t-buildmode=(.*)$`)
)

// readBuild does without debug/buildinfo, which refuses the section headers that patchelf leaves in shipped programs.
func readBuild(f *input.File) (Build, error) {
	const flagsOffset, headerSize, hasStrings = 15, 32, 2
	known := fmt.Sprintf("only %s to 1.%d are known", Oldest, Newest)
	s := f.Section(buildInfoSection)
	if s == nil || len(s.Data) < headerSize || !strings.HasPrefix(string(s.Data[:headerSize]), buildInfoMagic) {
		return Build{}, errors.New("is a Go program that does not say which release built it; " + known)
	}
	if s.Data[flagsOffset]&hasStrings == 0 {
		return Build{}, fmt.Errorf("was built by a release before %s; %s, so build it with one of those", Oldest, known)
	}
	c := cursor.New(s.Name, s.Data[headerSize:], binary.LittleEndian)
	build := Build{Version: string(c.Bytes(c.ULEB()))}
	if mode := modePattern.FindSubmatch(c.Bytes(c.ULEB())); mode != nil {
		build.Mode = string(mode[1])
	}
	if c.Err() != nil {
		return Build{}, c.Err()
	}
	if release := releasePattern.FindStringSubmatch(build.Version); release != nil {
		number, _ := strconv.Atoi(release[1]) // the pattern allows only digits
		build.Release = Release(number)
	}
	if build.Release < Oldest || build.Release > Newest {
		return Build{}, fmt.Errorf("was built by the Go tool chain %s; %s, so build it with one of those", lines.Quote(build.Version), known)
	}
	return build, nil
}
