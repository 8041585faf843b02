package main

import (
	"fmt"
	"io"
	"math"
)

// metric is one figure of a scenario. Less is better.
type metric struct {
	name, unit string
	limit      float64 // the target when there is no peer; infinite for a figure that is only shown
	ratio      float64 // how many times less than the peer's; with 0, limit holds there too
}

const row = "  %-22s %12s %12s %8s  %-18s %s\n"

func printHeading(w io.Writer, withPeer bool) {
	if withPeer {
		fmt.Fprintf(w, row, "", "linco-tray", "peer", "ratio", "target", "")
	} else {
		fmt.Fprintf(w, row, "", "linco-tray", "", "", "target", "")
	}
}

// printScenario reports whether every target is met. medians holds ours, and then the peer's if it ran.
func printScenario(w io.Writer, s scenario, medians [][]float64, err error) (allMet bool) {
	fmt.Fprintf(w, "%s: %s\n", s.name, s.title)
	if err != nil {
		fmt.Fprintf(w, "  FAILED: %v\n", err)
		return false
	}
	allMet = true
	for i, m := range s.metrics {
		ours := medians[0][i]
		peer, ratio, target, met := "", "", "at most "+m.format(m.limit), ours <= m.limit
		if len(medians) > 1 {
			theirs := medians[1][i]
			if peer = m.format(theirs); m.ratio > 0 {
				ratio, target, met = fmt.Sprintf("%.3g×", theirs/ours), fmt.Sprintf("%g× less", m.ratio), ours*m.ratio <= theirs
			}
		}
		verdict := "met"
		if !met {
			verdict, allMet = "MISSED", false
		} else if math.IsInf(m.limit, 1) && m.ratio == 0 {
			target, verdict = "", ""
		}
		fmt.Fprintf(w, row, m.name, m.format(ours), peer, ratio, target, verdict)
	}
	return allMet
}

func (m metric) format(value float64) string {
	if value >= 100 {
		return fmt.Sprintf("%.0f %s", value, m.unit)
	}
	return fmt.Sprintf("%.3g %s", value, m.unit)
}
