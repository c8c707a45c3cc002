package main

import (
	"bytes"
	"os"
	"strings"
	"testing"
)

func TestChartHasABarForEachWorkloadAndShowsALossAsOne(t *testing.T) {
	page := "| `a` < b | s | 100 | 1 | 100x |\n|  | second | 2 | 1 | 2.00x |\n| Slow | s | 1 | 10 | 0.100x |\n" +
		"| Feature | 1.5 | 3 | 2.00x |\n"

	svg := string(chart(barsIn(page)))

	for _, want := range []string{">a &lt; b (s)<", `class="won" x="590" y="50" width="167"`, ">100x<", `class="lost"`, ">0.100x<"} {
		if !strings.Contains(svg, want) {
			t.Errorf("no %q in\n%s", want, svg)
		}
	}
	if strings.Contains(svg, "2.00x") {
		t.Errorf("a bar for what is no workload's first comparison in\n%s", svg)
	}
}

func TestThePublishedChartIsFresh(t *testing.T) {
	t.Chdir("..")
	page, _ := os.ReadFile(figuresPage)
	published, err := os.ReadFile(chartFile)

	if err != nil || !bytes.Equal(published, chart(barsIn(string(page)))) {
		t.Errorf("%s differs from %s: run scripts/bench --chart", chartFile, figuresPage)
	}
}
