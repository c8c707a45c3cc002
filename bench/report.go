// The Markdown report.

package main

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

type report struct {
	machine     string
	brokers     []broker
	comparisons []comparison
	took        time.Duration
	quick       bool
}

// A comparison is one workload's outcomes, by broker. A broker that did not run it has none.
type comparison struct {
	workload workload
	outcomes map[string]outcome
}

func (r report) print(out io.Writer) {
	r.printComparisons(out)
	r.printFeatures(out)
	for _, note := range r.notes() {
		fmt.Fprintln(out, "-", note)
	}
}

func (r report) where(ottlaOnly bool) []comparison {
	return slices.DeleteFunc(slices.Clone(r.comparisons), func(c comparison) bool {
		return c.workload.ottlaOnly != ottlaOnly || len(c.outcomes) == 0
	})
}

func (r report) printComparisons(out io.Writer) {
	comparisons := r.where(false)
	if len(comparisons) == 0 {
		return
	}
	printLine(out, "Workload", "Figure", kafka, ottla, "Ratio", "Target", "Result")
	printLine(out, "---", "---", "--:", "--:", "--:", "--:", "---")
	for _, c := range comparisons {
		title := c.workload.title
		for _, row := range c.workload.rows {
			ratio, result := c.verdict(row.figure)
			printLine(out, title, string(row.figure), c.cell(kafka, row.figure), c.cell(ottla, row.figure),
				ratio, formatTarget(row.target), result)
			title = ""
		}
	}
	fmt.Fprintln(out)
}

func (r report) printFeatures(out io.Writer) {
	features := r.where(true)
	if len(features) == 0 {
		return
	}
	printLine(out, "Feature", "Figure", ottla, "Target", "Result")
	printLine(out, "---", "---", "--:", "--:", "---")
	for _, c := range features {
		title := c.workload.title
		for _, row := range c.workload.rows {
			target, result := c.againstTarget(row)
			printLine(out, title, string(row.figure), c.cell(ottla, row.figure), target, result)
			title = ""
		}
	}
	fmt.Fprintln(out)
}

func printLine(out io.Writer, cells ...string) {
	fmt.Fprintf(out, "| %s |\n", strings.Join(cells, " | "))
}

func (r report) notes() []string {
	notes := []string{
		"Figures are medians, and lower is better. The ratio is Kafka's figure over Ottla's.",
		"Machine: " + r.machine + ".",
	}
	for _, b := range r.brokers {
		notes = append(notes, fmt.Sprintf("%s: %s.", b.name, b.description))
	}
	notes = append(notes,
		fmt.Sprintf("Client: %s on the same cores, with idempotent producers and `acks=all`.", describeClient()),
		fmt.Sprintf("The run took %v.", r.took.Round(time.Second)))
	if r.quick {
		return append(notes, "**A `--quick` run shows that the workloads work. Its figures mean nothing.**")
	}
	if warming := r.trialsWhere(func(o outcome) bool { return o.stillWarming }); warming != "" {
		notes = append(notes, "**CPU time was still falling at the end of the warm-up:** "+warming+".")
	}
	return notes
}

func (r report) failures() error {
	if failed := r.trialsWhere(func(o outcome) bool { return o.err != nil }); failed != "" {
		return fmt.Errorf("failed: %s", failed)
	}
	return nil
}

func (r report) trialsWhere(matches func(outcome) bool) string {
	var names []string
	for _, c := range r.comparisons {
		for _, b := range r.brokers {
			if matches(c.outcomes[b.name]) {
				names = append(names, c.workload.name+" on "+b.name)
			}
		}
	}
	return strings.Join(names, ", ")
}

func (c comparison) value(brokerName string, f figure) (value float64, measured bool) {
	result := c.outcomes[brokerName]
	value, measured = result.medians[f]
	return value, measured && result.err == nil
}

func (c comparison) cell(brokerName string, f figure) string {
	if value, measured := c.value(brokerName, f); measured {
		return formatFigure(value)
	}
	if c.outcomes[brokerName].err != nil {
		return "failed"
	}
	return ""
}

// verdict counts a tie as lost, and so a workload that only Ottla fails.
func (c comparison) verdict(f figure) (ratio, result string) {
	theirs, haveTheirs := c.value(kafka, f)
	ours, haveOurs := c.value(ottla, f)
	switch {
	case haveTheirs && c.outcomes[ottla].err != nil:
		return "", "**lost**"
	case !haveTheirs || !haveOurs:
		return "", ""
	case ours < theirs:
		return formatRatio(theirs, ours), "won"
	}
	return formatRatio(theirs, ours), "**lost**"
}

func (c comparison) againstTarget(r row) (target, result string) {
	if r.target == 0 {
		return "", ""
	}
	target = fmt.Sprintf("under %g", r.target)
	if value, measured := c.value(ottla, r.figure); measured && value < r.target {
		return target, "met"
	}
	return target, "**missed**"
}

func formatRatio(theirs, ours float64) string {
	if ours == 0 {
		return ""
	}
	return formatFigure(theirs/ours) + "x"
}

func formatTarget(target float64) string {
	if target == 0 {
		return ""
	}
	return fmt.Sprintf("%gx", target)
}

// formatFigure keeps three significant digits, and never uses an exponent.
func formatFigure(value float64) string {
	if value == 0 {
		return "0"
	}
	decimals := 2 - int(math.Floor(math.Log10(value)))
	return strconv.FormatFloat(value, 'f', max(0, decimals), 64)
}
