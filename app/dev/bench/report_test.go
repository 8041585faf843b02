package main

import (
	"errors"
	"io"
	"testing"
)

func TestTargetsAreRatiosOnlyWithAPeer(t *testing.T) {
	s := scenario{metrics: []metric{{limit: 20, ratio: 4}}}
	for _, c := range []struct {
		medians [][]float64
		err     error
		met     bool
	}{
		{[][]float64{{20}}, nil, true},
		{[][]float64{{21}}, nil, false},
		{[][]float64{{25}, {100}}, nil, true},
		{[][]float64{{10}, {39}}, nil, false},
		{nil, errors.New("wrong answer"), false},
	} {
		if met := printScenario(io.Discard, s, c.medians, c.err); met != c.met {
			t.Errorf("%v, %v: met is %v", c.medians, c.err, met)
		}
	}
}

func TestTenTimesTheWorkMayCostTenTimesAsMuch(t *testing.T) {
	s := scenario{name: "saved-10x", sized: true, metrics: []metric{inAll("launch", "ms"), each("CPU a command", "ms")}}
	limited := withGrowthLimits(s, map[string][]float64{"saved": {5, 3}})
	for figures, met := range map[[2]float64]bool{{50, 6}: true, {51, 6}: false, {50, 7}: false} {
		if printScenario(io.Discard, limited, [][]float64{figures[:]}, nil) != met {
			t.Errorf("%v: met is %v", figures, !met)
		}
	}
}
