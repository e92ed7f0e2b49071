package passes

import "github.com/gobolt/gobolt/internal/program"

// holdPrologue keeps the blocks of a prologue in a row. A debugger puts a function's
// breakpoint behind them, and moves there any breakpoint that lies among them.
func holdPrologue(_ *planner, f *program.Graph) {
	end := f.Fragments[0].PrologueEnd
	order := f.Layout[0]
	for i, id := range order[:len(order)-1] {
		b := &f.Blocks[id]
		if b.Exit != program.Branch || b.Next.To != order[i+1] || f.Blocks[b.Next.To].Start >= end {
			return
		}
		b.Sticky = true
	}
}
