package ui

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"tfapp.dev/tfapp/pkg/deploy"
	"tfapp.dev/tfapp/pkg/resources"
)

// Graph shows the order of a deploy as a Mermaid flowchart, unless the files have errors.
func (u *UI) Graph(validation *deploy.Validation) error {
	if len(validation.Errors) > 0 {
		u.record(func(d *document) { d.Validation = newValidation(validation) })
		return errors.Join(mapped(validation.Errors, func(e *resources.Error) error { return e })...)
	}
	chart := mermaid(validation)
	// A chart that has been cut short cannot be drawn, so a long one stays text.
	if u.Format == Markdown && len(chart) < commentLimit/2 {
		u.addToComment(func(c *comment) {
			c.add(u.section(block{rank: rankResult, noun: "line", language: "mermaid"}, func(p *page) { p.verbatim(chart) })...)
		})
		return nil
	}
	u.result(func(p *page) { p.verbatim(chart) }, func(d *document) { d.Mermaid = chart })
	return nil
}

// mermaid draws each namespace as a box. The arrows from a Namespace to all that it holds are one arrow
// to that box, and those of a change rule meet in a point for its group.
func mermaid(validation *deploy.Validation) string {
	var chart strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&chart, format+"\n", args...) }
	ids := map[deploy.Point]string{}
	draw := func(indent string, point deploy.Point) {
		ids[point] = fmt.Sprint("n", len(ids)+1)
		line("%s%s%s", indent, ids[point], mermaidShape(point))
	}

	line("flowchart LR")
	byNamespace := map[string][]resources.Key{}
	for _, key := range validation.Objects {
		byNamespace[key.Namespace] = append(byNamespace[key.Namespace], key)
	}
	for i, namespace := range slices.Sorted(maps.Keys(byNamespace)) {
		if namespace == "" {
			for _, key := range byNamespace[namespace] {
				draw("  ", deploy.Point{Key: key})
			}
			continue
		}
		line(`  subgraph ns%d["namespace %s"]`, i, mermaidText(namespace))
		for _, key := range byNamespace[namespace] {
			draw("    ", deploy.Point{Key: key})
		}
		line("  end")
		if id, found := ids[namespacePoint(namespace)]; found {
			line("  %s --> ns%d", id, i)
		}
	}
	for _, edge := range validation.Edges {
		for _, point := range []deploy.Point{edge.First, edge.Then} {
			if ids[point] == "" {
				draw("  ", point)
			}
		}
		if edge.First != namespacePoint(edge.Then.Key.Namespace) {
			line("  %s --> %s", ids[edge.First], ids[edge.Then])
		}
	}
	return chart.String()
}

func namespacePoint(name string) deploy.Point {
	return deploy.Point{Key: resources.Key{Kind: "Namespace", Name: name}}
}

func mermaidShape(point deploy.Point) string {
	name := mermaidText(point.Key.Kind + "/" + point.Key.Name)
	switch {
	case point.Start:
		return `{{"start of group ` + mermaidText(point.Group) + `"}}`
	case point.Group != "":
		return `{{"all of group ` + mermaidText(point.Group) + `"}}`
	case point.Key.IsTerraform():
		return `[["` + name + `"]]`
	}
	return `["` + name + `"]`
}

// A label is read as Markdown and as HTML, and Mermaid finds some of its keywords even inside quotes.
// A dot after www would start a link.
var notMermaidText = regexp.MustCompile(`(?i:www)\.|[^A-Za-z0-9./-]`)

func mermaidText(text string) string {
	return notMermaidText.ReplaceAllStringFunc(sanitise(text), func(found string) string {
		runes := []rune(found)
		return fmt.Sprintf("%s#%d;", string(runes[:len(runes)-1]), runes[len(runes)-1])
	})
}
