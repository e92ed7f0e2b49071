package kernel

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

type listedTable struct {
	Name, Layout, Address string
	Count                 int
	Entries               []map[string]json.RawMessage
}

type listedPlace struct {
	Address, Function string
	Offset            uint64
}

// names reports whether any field of an entry gives an address by its function and offset.
func names(m *image, fields map[string]json.RawMessage, at uint64) (listedPlace, bool) {
	for _, field := range fields {
		var p listedPlace
		if json.Unmarshal(field, &p) == nil && p.Address == fmt.Sprintf("%#x", at) && m.symbol(p.Function)+p.Offset == at {
			return p, true
		}
	}
	return listedPlace{}, false
}

func TestInspectListsEachTable(t *testing.T) {
	withAndWithout(t, func(t *testing.T, relocated bool) {
		path := small{relocated: relocated, room: ampleRoom}.link(t)
		m := parseImage(t, harness.ReadFile(t, path))
		text := gobolt.Must(t, "inspect", path, "--kernel").Stdout
		var listing struct{ Tables []listedTable }
		if err := json.Unmarshal([]byte(gobolt.Must(t, "inspect", path, "--kernel", "--json").Stdout), &listing); err != nil {
			t.Fatal(err)
		}
		byAddress := map[string]listedTable{}
		for _, table := range listing.Tables {
			if _, twice := byAddress[table.Address]; twice || table.Count != len(table.Entries) {
				t.Errorf("%s is listed twice, or has %d entries for a count of %d", table.Name, len(table.Entries), table.Count)
			}
			if !strings.Contains(text, fmt.Sprintf("%s: %d entr", table.Name, table.Count)) || !strings.Contains(text, table.Layout) {
				t.Errorf("the text lacks the count or the layout of %s", table.Name)
			}
			byAddress[table.Address] = table
		}
		listed := func(symbol string, count int) listedTable {
			table := byAddress[fmt.Sprintf("%#x", m.symbol(symbol))]
			if len(table.Entries) != count {
				t.Fatalf("%d entries are listed at %s, want %d", len(table.Entries), symbol, count)
			}
			return table
		}
		orc, _ := readORC(m)
		listed("__start_orc_unwind_ip", len(orc.starts))
		listed("kallsyms_offsets", int(m.u32(m.symbol("kallsyms_num_syms"))))
		for _, f := range formats(m) {
			entries, _ := f.entries(m)
			table := listed(f.start, len(entries))
			for i, e := range entries {
				if !m.isCode(e.site) {
					continue
				}
				p, found := names(m, table.Entries[i], e.site)
				if !found || !strings.HasPrefix(table.Layout, fmt.Sprint(f.sizes[0], " bytes")) {
					t.Errorf("%s (%s): entry %d does not name %s: %s", f.name, table.Layout, i, m.name(e.site), table.Entries[i])
				}
				if want := strings.TrimSuffix(fmt.Sprintf("=%s+%#x", p.Function, p.Offset), "+0x0"); !strings.Contains(text, want) {
					t.Errorf("%s: the text lacks %s", f.name, want)
				}
			}
		}
	})
}

func TestInspectRefusesAProgram(t *testing.T) {
	outcome := gobolt.Try(t, "inspect", small{relocated: true}.linkProgram(t), "--kernel")
	if outcome.Exit != 1 || !strings.Contains(outcome.Stderr, "not a Linux kernel") {
		t.Errorf("got %v", outcome)
	}
}
