// Medians, quantiles and the end of a warm-up.

package main

import (
	"math"
	"slices"
)

const (
	// warmUpWindow rounds are judged together, so that one noisy round neither ends nor prolongs a warm-up.
	warmUpWindow = 3
	// leastFall is the smallest gain from one window to the next that counts as still falling.
	leastFall = 0.03
)

// quantile interpolates between the nearest two values. There must be at least one.
func quantile(values []float64, q float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	rank := q * float64(len(sorted)-1)
	below, above := sorted[int(rank)], sorted[int(math.Ceil(rank))]
	return below + (above-below)*(rank-math.Floor(rank))
}

func median(values []float64) float64 { return quantile(values, 0.5) }

func stoppedFalling(costs []float64) bool {
	if len(costs) < 2*warmUpWindow {
		return false
	}
	recent := costs[len(costs)-2*warmUpWindow:]
	return median(recent[warmUpWindow:]) > median(recent[:warmUpWindow])*(1-leastFall)
}
