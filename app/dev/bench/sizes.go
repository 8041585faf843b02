package main

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

const tenfold = "-10x"

// registerSizes registers work that a connector has no part in: at its usual size, and as NAME-10x at ten times that.
// The title has a %d for the size. Its only target is that cost grows no faster than the work, so give it metrics from
// inAll and each.
func registerSizes(s scenario, usual int, work func(r *run, size int) []float64) {
	for i, size := range []int{usual, 10 * usual} {
		sized := s
		sized.name, sized.title, sized.noPeer = s.name+[]string{"", tenfold}[i], fmt.Sprintf(s.title, size), true
		sized.run, sized.sized = func(r *run) []float64 { return work(r, size) }, true
		register(sized)
	}
}

// inAll is the cost of the whole work, which may grow with it.
func inAll(name, unit string) metric { return metric{name: name, unit: unit, limit: 10} }

// each is the cost of one piece of the work, which should not grow. Times vary by up to twice from run to run.
func each(name, unit string) metric { return metric{name: name, unit: unit, limit: 2} }

// withGrowthLimits turns a sized scenario's factors into limits, from the figures that its usual size has had in this run.
func withGrowthLimits(s scenario, earlier map[string][]float64) scenario {
	if !s.sized {
		return s
	}
	name, large := strings.CutSuffix(s.name, tenfold)
	s.metrics = slices.Clone(s.metrics)
	for i := range s.metrics {
		if usual := earlier[name]; large && usual != nil {
			s.metrics[i].limit *= max(usual[i], 1) // less than 1 ms or 1 MiB is noise
		} else {
			s.metrics[i].limit = math.Inf(1)
		}
	}
	return s
}
