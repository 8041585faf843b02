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
