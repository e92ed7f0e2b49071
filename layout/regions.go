package layout

// Taking the best link of a huge graph each time goes all over its memory, and most of the time
// is spent waiting for that. But such graphs are nearly always long and thin. So if regions of
// neighbouring runs have next to no traffic between them, each is first merged on its own.

const (
	regionRuns = 2048
	// minRegions leaves alone the graphs that fit a processor's cache anyway.
	minRegions = 8
	// maxCrossingShare is how much of the traffic may have to wait for the regions.
	maxCrossingShare = 0.02
)

// fallsApart reports whether the graph is better merged region by region.
func (g *runGraph) fallsApart() bool {
	if len(g.runs) < minRegions*regionRuns {
		return false
	}
	var all, crossing float64
	for _, a := range g.arcs {
		all += a.fall
		if a.from/regionRuns != a.to/regionRuns {
			crossing += a.fall
		}
	}
	return crossing <= maxCrossingShare*all
}

// runRegions merges chains within each region. It must come before any other merge.
func (m *merger) runRegions(model model) {
	links := make([]span, len(m.chains)/regionRuns+1)
	for l := range int32(len(m.links)) {
		ends := m.links[l].chain
		if region := ends[0] / regionRuns; region == ends[1]/regionRuns {
			if links[region].end == 0 {
				links[region].first = l
			}
			links[region].end = l + 1
		}
	}
	// Each region gets a share of the effort, and so does the merging of the whole.
	share := m.effort / int64(len(links)+1)
	m.effort = 0
	for region, own := range links {
		m.effort += share
		first := int32(region) * regionRuns
		m.runWithin(model, span{first, first + regionRuns}, own)
	}
	m.effort = max(m.effort, 0) + share
}
