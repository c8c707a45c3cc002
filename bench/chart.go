// The ratios as a bar chart in SVG.

package main

import (
	"fmt"
	"html"
	"math"
	"os"
	"regexp"
	"strconv"
	"strings"
)

const (
	figuresPage = "docs/performance.md"
	chartFile   = "docs/ratios.svg"
)

var comparedRow = regexp.MustCompile(`(?m)^\| ([^|]+) \| ([^|]+) \| [\d.]+ \| [\d.]+ \| ([\d.]+)x \|`)

// In pixels.
const (
	chartWidth  = 900
	labelWidth  = 590
	barsWidth   = 250
	chartTop    = 50
	barSpacing  = 19
	chartDecade = barsWidth / 3.0
)

const chartStyle = `text{font:12px system-ui,sans-serif;fill:#1f2328}line{stroke:#d1d9e0}` +
	`.paper{fill:#fff}.won{fill:#1a7f64}.lost{fill:#cf222e}` +
	`@media(prefers-color-scheme:dark){text{fill:#e6edf3}line{stroke:#3d444d}.paper{fill:#0d1117}.won{fill:#3fb994}}`

type bar struct {
	label string
	ratio float64
}

// drawChart works from the published table, so that the two agree however many of its rows were measured again.
func drawChart() error {
	page, err := os.ReadFile(figuresPage)
	if err != nil {
		return err
	}
	return os.WriteFile(chartFile, chart(barsIn(string(page))), 0o644)
}

// barsIn finds the first figure of each workload, in the rows that give Kafka's, Ottla's and their ratio.
func barsIn(page string) (bars []bar) {
	for _, cells := range comparedRow.FindAllStringSubmatch(page, -1) {
		if ratio, err := strconv.ParseFloat(cells[3], 64); err == nil {
			bars = append(bars, bar{fmt.Sprintf("%s (%s)", strings.ReplaceAll(cells[1], "`", ""), cells[2]), ratio})
		}
	}
	return bars
}

// chart has a logarithmic scale. A bar that lost is as long as if it had won by as much, and red.
func chart(bars []bar) []byte {
	bottom := chartTop + barSpacing*len(bars)
	svg := fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" role="img">
<style>%s</style>
<rect class="paper" width="100%%" height="100%%"/>
<text x="%d" y="20" text-anchor="middle" style="font-weight:600">Kafka's cost over Ottla's, measured in the same run</text>
`, chartWidth, bottom+10, chartStyle, chartWidth/2)
	for decade := range 4 {
		x := labelWidth + chartDecade*float64(decade)
		svg = fmt.Appendf(svg, `<line x1="%.0f" x2="%.0[1]f" y1="%d" y2="%d"/>`, x, chartTop-4, bottom)
		svg = fmt.Appendf(svg, `<text x="%.0f" y="%d" text-anchor="middle">%gx</text>`+"\n", x, chartTop-9, math.Pow10(decade))
	}
	for place, b := range bars {
		y, length, class := chartTop+barSpacing*place, min(chartDecade*math.Abs(math.Log10(b.ratio)), barsWidth), "won"
		if b.ratio <= 1 {
			class = "lost"
		}
		svg = fmt.Appendf(svg, `<text x="%d" y="%d" text-anchor="end">%s</text>`, labelWidth-8, y+11, html.EscapeString(b.label))
		svg = fmt.Appendf(svg, `<rect class="%s" x="%d" y="%d" width="%.0f" height="13"/>`, class, labelWidth, y, length)
		svg = fmt.Appendf(svg, `<text x="%.0f" y="%d">%sx</text>`+"\n", labelWidth+length+5, y+11, formatFigure(b.ratio))
	}
	return append(svg, "</svg>\n"...)
}
