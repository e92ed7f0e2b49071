package layout

// To merge two chains, one of them, the host, may be cut into a head and a
// tail; the other, the guest, stays whole. Only two kinds of arc change their
// score: the bridges between the chains, and the host's arcs across the cut.
//
// Most cuts break a fall-through worth more than the bridges could ever earn,
// and one comparison rules them out. For the others the bridges are scored.
// Only if the cut still looks better than the best so far are the arcs across
// it scored too, and only those that are within reach before or after.

type shape uint8

const (
	guestInside shape = iota // head, guest, tail
	guestFirst               // guest, tail, head
	guestLast                // tail, head, guest
)

// A splice is a way to merge two chains.
type splice struct {
	host  int32
	cut   int32 // first run of the tail; none to append the guest to the whole host
	shape shape
}

// A bridge is an arc between the host and the guest.
type bridge struct {
	worth
	gap      int64 // if both chains started at one address
	hostRun  int32
	fromHost bool
}

const (
	// maxScanRuns is the longest host in which every cut is considered. In a
	// longer one, only those beside a bridge or within scanRadius of the heaviest are.
	maxScanRuns = 128
	scanRadius  = 8
	// Cuts are not scanned for a gain below this share of what all arcs could earn.
	trifleShare = 1e-5
	// effortPerHost ends the search for cuts when chains have very many bridges.
	effortPerHost = 4096
)

// A search looks for the best splice of two chains.
type search struct {
	*blockSorter
	best splice
	gain float64

	host        int32
	x, y        *runChain // host and guest
	wrap        float64   // the bond of the host's end with its start
	effortFloor int64
}

func (s *blockSorter) price(link, a, b int32) float64 {
	if s.chain[a].length+s.chain[b].length > maxChainRuns {
		return 0
	}
	s.between = s.between[:0]
	for e := s.links[link].first; e != none; e = s.nextEdge[e] {
		arc := &s.arcs[e]
		br := bridge{arc.worth, s.gap(arc), arc.to, s.place[arc.from].chain == a}
		if br.fromHost {
			br.hostRun = arc.from
		}
		s.between = append(s.between, br)
	}
	q := search{blockSorter: s}
	q.tryHost(a, b)
	// See the same bridges from the other chain.
	e := s.links[link].first
	for i := range s.between {
		br := &s.between[i]
		br.hostRun = s.arcs[e].from + s.arcs[e].to - br.hostRun
		br.fromHost = !br.fromHost
		e = s.nextEdge[e]
	}
	q.tryHost(b, a)
	s.splices[link] = q.best
	return q.gain
}

// gap returns the length of an arc, taking all chains to start at one address.
func (s *blockSorter) gap(a *arc) int64 {
	return s.place[a.to].start - s.place[a.from].start + a.skew
}

func (q *search) tryHost(host, guest int32) {
	q.host, q.x, q.y = host, &q.chain[host], &q.chain[guest]
	if q.y.first != 0 {
		q.consider(q.bridgeScore(q.x.size, q.x.size, 0), none, guestInside)
	}
	if q.x.length == 1 || q.effort <= 0 {
		return
	}
	q.effortFloor = q.effort - effortPerHost
	q.wrap = 0
	if q.x.first != 0 {
		q.wrap = q.bond(q.x.last, q.x.first)
	}

	// A cut beside a bridge can turn it into a fall-through.
	var near float64
	heaviest := q.between[0]
	for _, br := range q.between {
		near += br.near
		if br.near > heaviest.near {
			heaviest = br
		}
		cut := br.hostRun
		if br.fromHost {
			cut = q.place[cut].next
		}
		if cut != none && cut != q.x.first && q.effort > q.effortFloor {
			q.tryCut(cut)
		}
	}
	q.scanCuts(heaviest.hostRun, near+q.wrap-q.trifle)
}

// scanCuts works outward from a run. A cut that is beside no bridge can only
// bring the bridges nearer and close a loop; limit is what that is worth.
func (q *search) scanCuts(center int32, limit float64) {
	radius := maxScanRuns
	if q.x.length > maxScanRuns {
		radius = scanRadius
	}
	left, right := center, q.place[center].next
	for range radius {
		if limit <= q.gain || q.effort <= q.effortFloor || left == q.x.first && right == none {
			return
		}
		if left != q.x.first {
			if limit-q.place[left].bond > q.gain {
				q.tryCut(left)
			}
			left = q.place[left].prev
		}
		if right != none {
			if limit-q.place[right].bond > q.gain {
				q.tryCut(right)
			}
			right = q.place[right].next
		}
	}
}

// tryCut considers the shapes that keep the entry first.
func (q *search) tryCut(cut int32) {
	head, broken := q.place[cut].start, q.place[cut].bond
	tail := q.x.size - head
	if q.y.first != 0 {
		if score := q.bridgeScore(head, head, q.y.size); score-broken > q.gain {
			q.consider(score+q.changeAcross(cut, q.y.size, q.gain-score), cut, guestInside)
		}
	}
	if q.x.first == 0 {
		return
	}
	first, last := q.bridgeScore(head, -tail-q.y.size, -q.x.size), 0.0
	if q.y.first != 0 {
		last = q.bridgeScore(head, head, -q.x.size)
	}
	if max(first, last)+q.wrap-broken > q.gain {
		change := q.changeAcross(cut, -q.x.size, 0)
		q.consider(first+change, cut, guestFirst)
		if q.y.first != 0 {
			q.consider(last+change, cut, guestLast)
		}
	}
}

func (q *search) consider(gain float64, cut int32, shape shape) {
	if gain > q.gain {
		q.gain, q.best = gain, splice{q.host, cut, shape}
	}
}

// bridgeScore scores the bridges when the host's first head bytes stay where
// they are, the guest starts at guestStart and the tail moves by tailShift.
func (q *search) bridgeScore(head, guestStart, tailShift int64) float64 {
	q.effort -= int64(len(q.between))
	var score float64
	for i := range q.between {
		br := &q.between[i]
		shift := guestStart
		if q.place[br.hostRun].start >= head {
			shift -= tailShift
		}
		if !br.fromHost {
			shift = -shift
		}
		score += br.at(br.gap + shift)
	}
	return score
}

// changeAcross returns how the score of the host's own arcs changes when its
// tail moves by tailShift. It walks the shorter piece, away from the cut.
// Moving the pieces apart only loses, so then it stops once down to hopeless.
func (q *search) changeAcross(cut int32, tailShift int64, hopeless float64) float64 {
	head := q.place[cut].start
	inTail := q.x.size-head < head
	r, length := cut, q.x.size-head
	if !inTail {
		r, length = q.place[cut].prev, head
	}
	var change float64
	for walked := int64(0); r != none; {
		p, size := &q.place[r], q.runs[r].size
		if tailShift > 0 && (walked >= forwardReach || change <= hopeless) {
			break
		}
		// When the pieces swap places, their far ends meet.
		if walked < forwardReach || length-walked-size < forwardReach {
			change += q.changeAt(r, head, tailShift)
		}
		q.effort--
		walked += size
		r = p.prev
		if inTail {
			r = p.next
		}
	}
	return change
}

// changeAt is the part of changeAcross that comes from the arcs of one run.
func (q *search) changeAt(r int32, head, tailShift int64) float64 {
	arcs := q.arcsOf(r)
	q.effort -= int64(len(arcs))
	var change float64
	for _, i := range arcs {
		a := &q.arcs[i]
		from, to := &q.place[a.from], &q.place[a.to]
		if from.chain != to.chain || (from.start < head) == (to.start < head) {
			continue
		}
		gap, shift := q.gap(a), tailShift
		if to.start < head {
			shift = -shift
		}
		change += a.at(gap+shift) - a.at(gap)
	}
	return change
}
