package boltyaml

import (
	"bufio"
	"fmt"
	"io"
	"regexp"
	"strconv"
)

// Write writes d, laid out as llvm-bolt's own files are, so that the two can be compared.
func (d *Document) Write(out io.Writer) error {
	w := writer{bufio.NewWriterSize(out, 64<<10)}
	w.WriteString("---\nheader:\n")
	w.header(&d.header)
	w.WriteString("functions:\n")
	for i := range d.functions {
		w.function(&d.functions[i])
	}
	w.WriteString("...\n")
	return w.Flush()
}

type writer struct{ *bufio.Writer }

func (w writer) pair(indent, key, format string, value any) {
	fmt.Fprintf(w, "%s%-17s", indent, key+":")
	fmt.Fprintf(w, format+"\n", value)
}

// optional writes a pair unless its value is 0, which is what a missing one means.
func (w writer) optional(indent, key, format string, value uint64) {
	if value != 0 {
		w.pair(indent, key, format, value)
	}
}

func (w writer) header(h *header) {
	const indent = "  "
	flags := "lbr"
	if h.sampled {
		flags = "sample"
	}
	if h.memory {
		flags += ", memevent"
	}
	w.pair(indent, "profile-version", "%d", formatVersion)
	w.pair(indent, "binary-name", "%s", scalar(h.binaryName))
	w.pair(indent, "binary-build-id", "%s", scalar(h.buildID))
	w.pair(indent, "profile-flags", "[ %s ]", flags)
	w.pair(indent, "profile-origin", "%s", scalar(h.origin))
	w.pair(indent, "profile-events", "%s", scalar(h.events))
	w.pair(indent, "dfs-order", "%t", h.depthFirst)
	w.pair(indent, "hash-func", "%s", scalar(h.hashFunction))
}

func (w writer) function(f *function) {
	const indent = "    "
	w.pair("  - ", "name", "%s", scalar(f.name))
	w.pair(indent, "fid", "%d", f.id)
	w.pair(indent, "hash", "0x%X", f.hash)
	w.pair(indent, "exec", "%d", f.entries)
	w.optional(indent, "extern", "%d", f.external)
	w.pair(indent, "nblocks", "%d", f.blockCount)
	if len(f.blocks) > 0 {
		w.WriteString(indent + "blocks:\n")
	}
	for i := range f.blocks {
		w.block(&f.blocks[i])
	}
}

func (w writer) block(b *block) {
	const indent = "        "
	w.pair("      - ", "bid", "%d", b.number)
	w.pair(indent, "insns", "%d", b.instructions)
	w.optional(indent, "hash", "0x%X", b.hash)
	w.optional(indent, "exec", "%d", b.entries)
	w.optional(indent, "events", "%d", b.events)
	var items []byte
	for _, c := range b.calls {
		items = fmt.Appendf(items, ", { off: 0x%X, fid: %d", c.offset, c.callee)
		if c.entry != 0 {
			items = fmt.Appendf(items, ", disc: %d", c.entry)
		}
		items = c.taken.endItem(items)
	}
	w.flowList(indent, "calls", items)
	items = items[:0]
	for _, s := range b.successors {
		items = s.taken.endItem(fmt.Appendf(items, ", { bid: %d", s.number))
	}
	w.flowList(indent, "succ", items)
}

// flowList writes items, each of which starts with a comma, unless there are none.
func (w writer) flowList(indent, key string, items []byte) {
	if len(items) > 0 {
		w.pair(indent, key, "[%s ]", items[1:])
	}
}

func (t taken) endItem(item []byte) []byte {
	item = fmt.Appendf(item, ", cnt: %d", t.count)
	if t.mispredicted != 0 {
		item = fmt.Appendf(item, ", mis: %d", t.mispredicted)
	}
	return append(item, " }"...)
}

var (
	plainText = regexp.MustCompile(`^[A-Za-z_][\w.-]*$`)
	keyword   = regexp.MustCompile(`^(?i:null|true|false|yes|no|on|off|y|n)$`)
)

// scalar spells text so that every YAML reader takes it for a string. Go's escapes are among YAML's.
func scalar(text string) string {
	if plainText.MatchString(text) && !keyword.MatchString(text) {
		return text
	}
	return strconv.QuoteToASCII(text)
}
