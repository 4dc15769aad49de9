package ui

import (
	"bytes"
	"cmp"
	"fmt"
	"iter"
	"strings"
)

// style is the parameter of an ANSI "select graphic rendition" code.
type style string

const (
	plain  style = ""
	bold   style = "1"
	faint  style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
	cyan   style = "36"
	alarm  style = "1;31"
)

// page gathers lines. All text passes through styled, and so through sanitise.
type page struct {
	text   bytes.Buffer
	colour bool
	// diffContext is UI.DiffContext.
	diffContext int
	// sink, if set, takes the lines and tables in place of text, to lay them out as Markdown.
	sink *sink
	// width is the terminal's, or zero where lines may have any length.
	width int
}

// span is a part of a line that has one style.
type span struct {
	style style
	text  string
}

func (p *page) line(s style, format string, args ...any) {
	p.styled(span{s, fmt.Sprintf(format, args...)})
}

// styled writes one line.
func (p *page) styled(spans ...span) {
	if p.sink != nil {
		var whole span
		for _, s := range spans {
			whole = span{cmp.Or(whole.style, s.style), whole.text + sanitise(s.text)}
		}
		p.sink.line(whole.style, whole.text)
		return
	}
	for _, s := range spans {
		text := sanitise(s.text)
		if p.colour && s.style != plain && text != "" {
			text = "\x1b[" + string(s.style) + "m" + text + "\x1b[0m"
		}
		p.text.WriteString(text)
	}
	p.text.WriteByte('\n')
}

// fitted writes one line, cut off at the page's width.
func (p *page) fitted(spans ...span) {
	room := p.width
	p.styled(mapped(spans, func(s span) span {
		s.text = truncate(sanitise(s.text), room)
		room -= cells(s.text)
		return s
	})...)
}

// prose writes one line, or as many as it takes to fit the page's width.
func (p *page) prose(s style, text string) {
	const indent = "  "
	if p.width == 0 {
		p.styled(span{s, text})
		return
	}
	lead := ""
	for _, line := range wrap(sanitise(text), p.width-len(indent)) {
		p.styled(span{s, lead + line})
		lead = indent
	}
}

// gap sets what follows apart from what came before, if anything did.
func (p *page) gap() {
	if p.sink != nil {
		p.sink.gap()
	} else if p.text.Len() > 0 {
		p.text.WriteByte('\n')
	}
}

// paragraph writes text after a lead. Its further lines are indented, so none can pass for tfapp's own.
func (p *page) paragraph(s style, lead, text string) {
	margin := lead[:len(lead)-len(strings.TrimLeft(lead, " "))] + "  "
	for line := range lines(text) {
		p.line(s, "%s", strings.TrimRight(lead+line, " "))
		s, lead = plain, margin
	}
}

// verbatim writes each line of a text with no style and no indent.
func (p *page) verbatim(text string) {
	for line := range lines(text) {
		p.line(plain, "%s", line)
	}
}

// lines yields the lines of a text without their endings, and one for an empty text.
func lines(text string) iter.Seq[string] {
	return strings.SplitSeq(strings.TrimRight(strings.ReplaceAll(text, "\r\n", "\n"), "\n"), "\n")
}

type row struct {
	style style
	cells []string
}

func newRow(s style, cells ...string) row { return row{s, cells} }

// table aligns rows under a header, by the cells that a terminal gives them, where text/tabwriter
// counts runes. A last column that does not fit the terminal wraps within itself.
func (p *page) table(rows []row, header ...string) {
	if p.sink != nil {
		p.sink.table(rows, header)
		return
	}
	const gutter, narrowest = 2, 20
	rows = append([]row{{bold, header}}, rows...)
	last := len(header) - 1
	widths := make([]int, last)
	for _, r := range rows {
		for i := range widths {
			widths[i] = max(widths[i], cells(sanitise(r.cells[i]))+gutter)
		}
	}
	for _, r := range rows {
		var lead string
		for i, width := range widths {
			lead += pad(sanitise(r.cells[i]), width)
		}
		rest := []string{sanitise(r.cells[last])}
		if room := p.width - cells(lead); room >= narrowest {
			rest = wrap(rest[0], room)
		}
		for _, text := range rest {
			p.styled(span{r.style, strings.TrimRight(lead+text, " ")})
			lead = pad("", cells(lead))
		}
	}
}

// firstLine shortens a message to fit a table.
func firstLine(text string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return line
}
