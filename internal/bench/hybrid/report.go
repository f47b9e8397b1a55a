package main

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

var layoutNames = [layouts]string{"Hybrid", "Full FlatMap", "Default only", "regular map"}

// figure is a column of a table. Only ratios have a mean.
type figure struct {
	name, format string
	of           func(result) float64
	isRatio      bool
}

func ratio(name string, of func(result) float64) figure { return figure{name, "%#.3g", of, true} }

func costFigures(of func(r result, metric func(cost) float64) float64, formats ...string) (figures []figure) {
	metrics := []func(cost) float64{
		func(c cost) float64 { return c.Storage / 1e6 }, func(c cost) float64 { return c.Projection / 1e6 },
		func(c cost) float64 { return c.Server }, func(c cost) float64 { return c.Client }, func(c cost) float64 { return c.Overfetch },
	}
	for i, name := range []string{"storage", "projection", "server CPU", "client CPU", "overfetch"} {
		f := ratio(name, func(r result) float64 { return of(r, metrics[i]) })
		if formats != nil {
			f.format, f.isRatio = formats[i], false
		}
		figures = append(figures, f)
	}
	return figures
}

// report prints Markdown tables. The real dataset stands apart from the means.
func report(results []result) {
	table("Groups", results,
		figure{"keys", "%.0f", func(r result) float64 { return float64(r.Keys) }, false},
		figure{"groups", "%.0f", func(r result) float64 { return float64(r.Groups) }, false},
		ratio("expected overfetch", func(r result) float64 { return r.ExpectedOverfetch }),
		ratio("measured overfetch", func(r result) float64 { return r.Costs[hybridLayout].Overfetch }),
		ratio("size ÷ source", func(r result) float64 { return r.Costs[hybridLayout].Storage / float64(r.SourceBytes) }))
	table("Reading", results,
		figure{"best peer", "%.1f ms", func(r result) float64 { return r.Peer }, false},
		figure{"tuned", "%.1f ms", func(r result) float64 { return r.Tuned }, false},
		figure{"default", "%.1f ms", func(r result) float64 { return r.Untuned }, false},
		ratio("peer ÷ tuned", func(r result) float64 { return r.Peer / r.Tuned }),
		ratio("peer ÷ default", func(r result) float64 { return r.Peer / r.Untuned }),
		ratio("whole map ÷ from the source", func(r result) float64 { return r.Whole / r.WholePlain }))
	for _, r := range results {
		fmt.Printf("\nThe best peer on %s is %s.", r.Name, r.PeerName)
	}
	fmt.Println()
	for i, name := range layoutNames {
		absolute := func(r result, metric func(cost) float64) float64 { return metric(r.Costs[i]) }
		table(name, results, costFigures(absolute, "%.2f MB", "%.3f MB", "%.2f ms", "%.2f ms", "%.2f")...)
		if i != hybridLayout {
			relative := func(r result, metric func(cost) float64) float64 {
				return metric(r.Costs[hybridLayout]) / metric(r.Costs[i])
			}
			table("Hybrid ÷ "+name, results, costFigures(relative)...)
		}
	}
}

func table(title string, results []result, figures ...figure) {
	row := func(first string, cell func(figure) string) {
		for _, f := range figures {
			first += " | " + cell(f)
		}
		fmt.Printf("| %s |\n", first)
	}
	rowsOf := func(results []result) {
		for _, r := range results {
			row(r.Name, func(f figure) string { return fmt.Sprintf(f.format, f.of(r)) })
		}
	}
	fmt.Println()
	row(title, func(f figure) string { return f.name })
	fmt.Printf("|---|%s\n", strings.Repeat("--:|", len(figures)))
	synthetic := slices.DeleteFunc(slices.Clone(results), func(r result) bool { return r.Name == realDataset })
	rowsOf(synthetic)
	if len(synthetic) > 0 && slices.ContainsFunc(figures, func(f figure) bool { return f.isRatio }) {
		row("**geometric mean**", func(f figure) string {
			if !f.isRatio {
				return ""
			}
			sum := 0.0
			for _, r := range synthetic {
				sum += math.Log(f.of(r))
			}
			return fmt.Sprintf("**"+f.format+"**", math.Exp(sum/float64(len(synthetic))))
		})
	}
	rowsOf(results[len(synthetic):])
}
