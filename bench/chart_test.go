package main

import (
	"strings"
	"testing"
)

func TestChartHasABarForEachRatioAndShowsALossAsOne(t *testing.T) {
	compared := func(title string, theirs, ours float64) comparison {
		outcomes := map[string]outcome{kafka: {medians: sample{seconds: theirs}}, ottla: {medians: sample{seconds: ours}}}
		return comparison{workload{title: title, rows: []row{{figure: seconds}}}, outcomes}
	}
	unfinished := compared("Unfinished", 1, 1)
	delete(unfinished.outcomes, kafka)

	svg := string(report{comparisons: []comparison{compared("`a` < b", 100, 1), compared("Slow", 1, 10), unfinished}}.chart())

	for _, want := range []string{">a &lt; b (s)<", `class="won" x="590" y="50" width="167"`, ">100x<", `class="lost"`, ">0.100x<"} {
		if !strings.Contains(svg, want) {
			t.Errorf("no %q in\n%s", want, svg)
		}
	}
	if strings.Contains(svg, "Unfinished") {
		t.Errorf("a bar without a ratio in\n%s", svg)
	}
}
