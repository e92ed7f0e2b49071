package rewrite

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/gobolt/gobolt/internal/load"
	"github.com/gobolt/gobolt/internal/tool/address"
)

// AddressOptions says what MapAddresses does.
type AddressOptions struct {
	// Output is a file that gobolt wrote. Original, if set, is the one that it was made from.
	Output, Original string
	// Addresses are in any of the forms that logs have: 0x1234, FILE(+0x1234) or symbol+0x12.
	Addresses []string
	// Log, if set, is read to its end for more. Lines without an address are passed over.
	Log io.Reader
	// Base, unless it is 0, is where the start of the file was in memory. Plain addresses are then those of that process.
	Base uint64
	// Returns says that they are return addresses, so that the place of the call is wanted.
	Returns bool
	// DebugFile is that of Output. It and DebugDirs are as in Options.
	DebugFile string
	DebugDirs []string
}

// AddressMapping is the outcome of MapAddresses. Its JSON form is what "gobolt address --json" writes.
type AddressMapping struct {
	Addresses []MappedAddress `json:"addresses"`
	Warnings  []string        `json:"warnings,omitempty"`
}

// MappedAddress is one address. Fields that do not apply are empty.
type MappedAddress struct {
	Query string `json:"query"`
	// Kind is moved, unmoved, added, vacated, padding, runtime, not-code, other-file or no-symbol.
	Kind string `json:"kind"`
	// Address is in the output, and Original in the file that it was made from. Both are hexadecimal, with 0x.
	Address  string `json:"address,omitempty"`
	Original string `json:"original,omitempty"`
	Function string `json:"function,omitempty"`
	// Frames are the place in the source, and then those of the calls that were inlined there.
	Frames []SourceFrame `json:"frames,omitempty"`
}

// SourceFrame is a place in the source.
type SourceFrame struct {
	Function string `json:"function,omitempty"`
	File     string `json:"file,omitempty"`
	Line     int    `json:"line,omitempty"`
}

// MapAddresses maps addresses in an output back to the original's addresses, functions and lines.
func MapAddresses(ctx context.Context, opts AddressOptions) (*AddressMapping, error) {
	queries, err := opts.queries()
	if err != nil {
		return nil, err
	}
	answers, warnings, err := address.Map(ctx, address.Options{Output: opts.Output, Original: opts.Original, Base: opts.Base, Returns: opts.Returns,
		Debug: load.DebugSearch{File: opts.DebugFile, Roots: opts.DebugDirs}}, queries)
	if err != nil {
		return nil, err
	}
	mapping := &AddressMapping{Warnings: warnings}
	for i, a := range answers {
		mapped := MappedAddress{Query: queries[i].Text, Kind: string(a.Kind), Function: a.Function}
		if a.Kind != address.OtherFile && a.Kind != address.NoSymbol {
			mapped.Address = fmt.Sprintf("%#x", uint64(a.At))
		}
		if a.Kind.HasOriginal() {
			mapped.Original = fmt.Sprintf("%#x", uint64(a.Original))
		}
		for _, frame := range a.Frames {
			mapped.Frames = append(mapped.Frames, SourceFrame(frame))
		}
		mapping.Addresses = append(mapping.Addresses, mapped)
	}
	return mapping, nil
}

func (opts *AddressOptions) queries() (queries []address.Query, err error) {
	const forms = "write 0x1234, FILE(+0x1234) or SYMBOL+0x12"
	for _, text := range opts.Addresses {
		q, found := address.Parse(text)
		if !found {
			return nil, fmt.Errorf("%q is no address; %s", text, forms)
		}
		queries = append(queries, q)
	}
	if opts.Log != nil {
		const maxLine = 1 << 20
		log := bufio.NewScanner(opts.Log)
		log.Buffer(nil, maxLine)
		for log.Scan() {
			if q, found := address.Parse(log.Text()); found {
				queries = append(queries, q)
			}
		}
		if err := log.Err(); err != nil {
			return nil, fmt.Errorf("cannot read the log, whose lines may have up to %d bytes: %w", maxLine, err)
		}
	}
	if len(queries) == 0 {
		return nil, errors.New("no address was given; " + forms)
	}
	return queries, nil
}
