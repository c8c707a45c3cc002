package main

import (
	"errors"
	"strings"
	"testing"
)

func TestRowShowsBothFiguresAndWhoWon(t *testing.T) {
	costing := func(value float64) outcome { return outcome{medians: sample{cpuPerGB: value}} }
	failed := outcome{err: errors.New("a wrong value")}

	for _, c := range []struct {
		outcomes map[string]outcome
		want     string
	}{
		{map[string]outcome{kafka: costing(1.9), ottla: costing(0.76)}, "| 1.90 | 0.760 | 2.50x | 2.5x | won |"},
		{map[string]outcome{kafka: costing(600), ottla: costing(1200)}, "| 600 | 1200 | 0.500x | 2.5x | **lost** |"},
		{map[string]outcome{kafka: costing(2), ottla: costing(2)}, "| 2.00 | 2.00 | 1.00x | 2.5x | **lost** |"},
		{map[string]outcome{kafka: costing(2), ottla: costing(0)}, "| 2.00 | 0 |  | 2.5x | won |"},
		{map[string]outcome{kafka: costing(2), ottla: failed}, "| 2.00 | failed |  | 2.5x | **lost** |"},
		{map[string]outcome{kafka: failed, ottla: costing(2)}, "| failed | 2.00 |  | 2.5x |  |"},
		{map[string]outcome{ottla: costing(2)}, "|  | 2.00 |  | 2.5x |  |"},
	} {
		var out strings.Builder
		produce := workload{title: "Produce", rows: []row{{cpuPerGB, 2.5}}}
		report{comparisons: []comparison{{produce, c.outcomes}}}.print(&out)
		if want := "| Produce | CPU s/GB " + c.want + "\n"; !strings.Contains(out.String(), want) {
			t.Errorf("no line %q in\n%s", want, out.String())
		}
	}
}

func TestFeatureRowShowsWhetherItsTargetIsMet(t *testing.T) {
	for cost, want := range map[float64]string{1.5: "| 1.50 | under 2 | met |", 2: "| 2.00 | under 2 | **missed** |"} {
		var out strings.Builder
		feature := workload{title: "Validate", ottlaOnly: true, rows: []row{{featureCost, 2}}}
		outcomes := map[string]outcome{ottla: {medians: sample{featureCost: cost}}}
		report{comparisons: []comparison{{feature, outcomes}}}.print(&out)
		if !strings.Contains(out.String(), "| Validate | times the CPU "+want) || strings.Contains(out.String(), "| Kafka |") {
			t.Errorf("not only a table of features with %q:\n%s", want, out.String())
		}
	}
}
