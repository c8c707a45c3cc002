package main

import "testing"

func TestMedianIgnoresOrderAndOutliers(t *testing.T) {
	if got := median([]float64{900, 1, 3}); got != 3 {
		t.Errorf("median of three is %v", got)
	}
	if got := median([]float64{4, 900, 1, 2}); got != 3 {
		t.Errorf("median of four is %v", got)
	}
}

func TestWarmUpLastsUntilTheCostStopsFalling(t *testing.T) {
	for _, c := range []struct {
		name    string
		costs   []float64
		stopped bool
	}{
		{"too few rounds to tell", []float64{2, 2, 2, 2, 2}, false},
		{"falling", []float64{9, 7, 6, 5, 4.5, 4}, false},
		{"falling, with one slow round", []float64{9, 7, 6, 5, 4.5, 12}, false},
		{"level after a fall", []float64{9, 5, 2, 2.1, 2, 1.98, 2, 2.05}, true},
		{"level, with one fast round", []float64{2, 2, 2, 2, 2, 1}, true},
	} {
		if got := stoppedFalling(c.costs); got != c.stopped {
			t.Errorf("%s: stopped is %v", c.name, got)
		}
	}
}
