package boltyaml

import (
	"cmp"
	"fmt"
	"io"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/gobolt/gobolt/internal/format/lines"
	"github.com/gobolt/gobolt/internal/profile"
)

// Read parses a profile. name is its file, for messages.
func Read(in io.Reader, name string) (*Document, error) {
	d := decoder{Document: &Document{name: name}, idLines: map[functionID]int{}}
	switch err := eachChunk(in, name, d.addChunk); {
	case err != nil:
		return nil, err
	case !d.hasHeader:
		return nil, fmt.Errorf("%s:1: the YAML has no \"header\", so it is not a profile of llvm-bolt's", name)
	case len(d.functions) == 0:
		return nil, fmt.Errorf("%s: the profile is empty: it has no functions", name)
	}
	d.sortFunctions()
	return d.Document, nil
}

func (d *Document) sortFunctions() {
	slices.SortFunc(d.functions, func(a, b function) int { return cmp.Compare(a.id, b.id) })
}

// decoder fills a document from the library's trees. It keeps the first error.
type decoder struct {
	*Document
	err error

	chunk              *chunk
	hasHeader, hasList bool
	idLines            map[functionID]int
}

func (d *decoder) fail(at *yaml.Node, format string, args ...any) {
	if d.err == nil {
		d.err = d.chunk.errorAt(at.Line, format, args...)
	}
}

// skip passes over a key, as llvm-bolt does. Unless it is about pseudo-probes, it may be misspelt or wrongly indented.
func (d *decoder) skip(key string, value *yaml.Node) {
	if d.unknownKey == "" && !strings.Contains(key, "probe") && key != "inline_tree" && key != "guid" {
		d.unknownKey = d.chunk.errorAt(value.Line, "the key %s is not known here, and is skipped", lines.Quote(key)).Error()
	}
}

func (d *decoder) addChunk(p *chunk) error {
	root, err := p.parse()
	if root == nil {
		return err
	}
	d.chunk = p
	for key, value := range d.pairs(root, "the document") {
		switch key {
		case "header":
			if d.hasHeader {
				d.fail(value, "the document has \"header\" twice")
			}
			d.header = d.readHeader(value)
			d.hasHeader = true
		case "functions":
			if d.hasList && !(p.continues && value == root.Content[1]) {
				d.fail(value, "the document has \"functions\" twice")
			}
			d.functions = append(d.functions, list(d, key, value, d.readFunction)...)
			d.hasList = true
		default:
			d.skip(key, value)
		}
	}
	return d.err
}

func (d *decoder) readHeader(n *yaml.Node) header {
	h := header{depthFirst: true, hashFunction: "std-hash"}
	for key, value := range d.pairs(n, "the header", "profile-version", "binary-name", "profile-flags") {
		switch key {
		case "profile-version":
			if version := d.number(key, value, 32); version != formatVersion {
				d.fail(value, "profile-version is %d, and only %d is known", version, formatVersion)
			}
		case "binary-name":
			h.binaryName = d.text(key, value)
		case "binary-build-id":
			h.buildID = d.text(key, value)
		case "profile-origin":
			h.origin = d.text(key, value)
		case "profile-events":
			h.events = d.text(key, value)
		case "hash-func":
			h.hashFunction = d.text(key, value)
		case "dfs-order":
			h.depthFirst = d.truth(key, value)
		case "profile-flags":
			flags := list(d, key, value, d.readFlag)
			h.sampled = slices.Contains(flags, "sample")
			h.memory = slices.Contains(flags, "memevent")
			if h.sampled && slices.Contains(flags, "lbr") {
				d.fail(value, "profile-flags has both lbr and sample")
			}
		default:
			d.skip(key, value)
		}
	}
	return h
}

func (d *decoder) readFlag(n *yaml.Node) string {
	flag := d.text("a flag", n)
	if flag != "lbr" && flag != "sample" && flag != "memevent" {
		d.fail(n, "the flag %s is none of lbr, sample and memevent", lines.Quote(flag))
	}
	return flag
}

func (d *decoder) readFunction(n *yaml.Node) (f function) {
	for key, value := range d.pairs(n, "the function", "name", "fid", "hash", "exec", "nblocks") {
		switch key {
		case "name":
			f.name = d.text(key, value)
		case "fid":
			f.id = functionID(d.number(key, value, 32))
		case "hash":
			f.hash = d.number(key, value, 64)
		case "exec":
			f.entries = d.count(key, value)
		case "extern":
			f.external = d.count(key, value)
		case "nblocks":
			f.blockCount = uint32(d.number(key, value, 32))
		case "blocks":
			f.blocks = list(d, key, value, d.readBlock)
		default:
			d.skip(key, value)
		}
	}
	if line, used := d.idLines[f.id]; used {
		d.fail(n, "function %s has fid %d, as has the one in line %d", lines.Quote(f.name), f.id, line)
	}
	d.idLines[f.id] = d.chunk.linesBefore + n.Line
	slices.SortFunc(f.blocks, func(a, b block) int { return cmp.Compare(a.number, b.number) })
	for i := 1; i < len(f.blocks); i++ {
		if f.blocks[i].number == f.blocks[i-1].number {
			d.fail(n, "function %s has two blocks with bid %d", lines.Quote(f.name), f.blocks[i].number)
		}
	}
	return f
}

func (d *decoder) readBlock(n *yaml.Node) (b block) {
	for key, value := range d.pairs(n, "the block", "bid", "insns") {
		switch key {
		case "bid":
			b.number = blockNumber(d.number(key, value, 32))
		case "insns":
			b.instructions = uint32(d.number(key, value, 32))
		case "hash":
			b.hash = d.number(key, value, 64)
		case "exec":
			b.entries = d.count(key, value)
		case "events":
			b.events = d.count(key, value)
		case "calls":
			b.calls = list(d, key, value, d.readCall)
		case "succ":
			b.successors = list(d, key, value, d.readSuccessor)
		default:
			d.skip(key, value)
		}
	}
	return b
}

func (d *decoder) readCall(n *yaml.Node) (c call) {
	for key, value := range d.pairs(n, "the call", "off", "fid", "cnt") {
		switch key {
		case "off":
			c.offset = uint32(d.number(key, value, 32))
		case "fid":
			c.callee = functionID(d.number(key, value, 32))
		case "disc":
			c.entry = uint32(d.number(key, value, 32))
		case "cnt":
			c.count = d.count(key, value)
		case "mis":
			c.mispredicted = d.count(key, value)
		default:
			d.skip(key, value)
		}
	}
	return c
}

func (d *decoder) readSuccessor(n *yaml.Node) (s successor) {
	for key, value := range d.pairs(n, "the successor", "bid", "cnt") {
		switch key {
		case "bid":
			s.number = blockNumber(d.number(key, value, 32))
		case "cnt":
			s.count = d.count(key, value)
		case "mis":
			s.mispredicted = d.count(key, value)
		default:
			d.skip(key, value)
		}
	}
	return s
}

// maxKeys keeps the search for a repeated key short.
const maxKeys = 64

// pairs yields the keys and values of a mapping, until there is an error.
func (d *decoder) pairs(n *yaml.Node, what string, required ...string) iter.Seq2[string, *yaml.Node] {
	return func(yield func(string, *yaml.Node) bool) {
		if !d.expect(n, yaml.MappingNode, what, "a mapping of keys to values") {
			return
		}
		if len(n.Content) > 2*maxKeys {
			d.fail(n, "%s has more than %d keys", what, maxKeys)
		}
		for i := 0; i < len(n.Content) && d.err == nil; i += 2 {
			key := d.text("a key", n.Content[i])
			if hasKey(n.Content[:i], key) {
				d.fail(n.Content[i], "%s has %s twice", what, lines.Quote(key))
			}
			if !yield(key, n.Content[i+1]) {
				return
			}
		}
		for _, key := range required {
			if !hasKey(n.Content, key) {
				d.fail(n, "%s has no %q", what, key)
			}
		}
	}
}

func hasKey(pairs []*yaml.Node, key string) bool {
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i].Value == key {
			return true
		}
	}
	return false
}

// list reads each item of a sequence. A key without a value has none.
func list[T any](d *decoder, key string, n *yaml.Node, read func(*yaml.Node) T) []T {
	if n.Kind == yaml.ScalarNode && n.Value == "" || !d.expect(n, yaml.SequenceNode, key, "a list") {
		return nil
	}
	items := make([]T, len(n.Content))
	for i := 0; i < len(items) && d.err == nil; i++ {
		items[i] = read(n.Content[i])
	}
	return items
}

func (d *decoder) expect(n *yaml.Node, kind yaml.Kind, what, wanted string) bool {
	if n.Kind == yaml.AliasNode {
		d.fail(n, "%s is an alias, which a profile may not have", what)
	} else if n.Kind != kind {
		d.fail(n, "%s is not %s", what, wanted)
	}
	return n.Kind == kind
}

func (d *decoder) text(key string, n *yaml.Node) string {
	d.expect(n, yaml.ScalarNode, key, "a single value")
	return n.Value
}

func (d *decoder) truth(key string, n *yaml.Node) bool {
	text := strings.ToLower(d.text(key, n))
	if text != "true" && text != "false" {
		d.fail(n, "%s is %s, which is neither true nor false", key, lines.Quote(n.Value))
	}
	return text == "true"
}

func (d *decoder) number(key string, n *yaml.Node, bits int) uint64 {
	value, err := strconv.ParseUint(d.text(key, n), 0, bits)
	if err != nil {
		d.fail(n, "%s is %s, which is not an unsigned %d-bit number", key, lines.Quote(n.Value), bits)
	}
	return value
}

// count reads a count. All ones is llvm-bolt's mark for one that it does not know.
func (d *decoder) count(key string, n *yaml.Node) uint64 {
	if value := d.number(key, n, 64); value != math.MaxUint64 {
		return min(value, profile.MaxCount)
	}
	return 0
}
