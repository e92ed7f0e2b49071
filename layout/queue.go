package layout

// An offer is the gain that merging along a link had when it was last priced.
type offer struct {
	gain float64
	link int32
}

func (o offer) beats(p offer) bool {
	return o.gain > p.gain || o.gain == p.gain && o.link < p.link
}

// A queue is a heap that holds at most one offer for each link, best first.
// container/heap would allocate for every offer.
type queue struct {
	offers []offer
	slot   []int32 // of each link in offers, or none
}

// fanOut puts all children of a slot in about one cache line.
const fanOut = 4

func newQueue(mem *memory, links int) queue {
	return queue{mem.offers.take(links)[:0], mem.int32s.filled(links, none)}
}

// set adds or replaces the offer of a link.
func (q *queue) set(o offer) {
	i := int(q.slot[o.link])
	if i == none {
		i = len(q.offers)
		q.offers = append(q.offers, o)
	}
	q.settle(i, o)
}

// remove withdraws the offer of a link, if it has one.
func (q *queue) remove(link int32) {
	i, last := int(q.slot[link]), len(q.offers)-1
	if i == none {
		return
	}
	q.slot[link] = none
	moved := q.offers[last]
	q.offers = q.offers[:last]
	if i < last {
		q.settle(i, moved)
	}
}

// settle moves the hole at i up or down to where o belongs, and fills it.
func (q *queue) settle(i int, o offer) {
	for i > 0 && o.beats(q.offers[(i-1)/fanOut]) {
		q.put(i, q.offers[(i-1)/fanOut])
		i = (i - 1) / fanOut
	}
	for first := i*fanOut + 1; first < len(q.offers); first = i*fanOut + 1 {
		best := first
		for c := first + 1; c < min(first+fanOut, len(q.offers)); c++ {
			if q.offers[c].beats(q.offers[best]) {
				best = c
			}
		}
		if !q.offers[best].beats(o) {
			break
		}
		q.put(i, q.offers[best])
		i = best
	}
	q.put(i, o)
}

func (q *queue) put(i int, o offer) {
	q.offers[i] = o
	q.slot[o.link] = int32(i)
}
