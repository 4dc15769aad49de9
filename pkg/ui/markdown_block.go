package ui

import (
	"cmp"
	"html"
	"strings"
)

// A block is a part of a comment that can be cut short after any of its lines.
//
// Whatever is not tfapp's own wording stands in a code span, a fence or a <code> element. Escaping would
// not do: the forges find mentions, references and links in the text that they have already unescaped.
type block struct {
	rank rank
	// title is HTML. A folded block shows nothing else until it is opened.
	title  string
	folded bool
	// noun is what one line is, for saying how many were left out.
	noun string
	// A table has a header, and each line is a row of cells. Otherwise a line is one cell, in a fence.
	header []string
	lines  [][]string
	// language is that of the fence, if not diff.
	language string
}

// frame returns what comes before the lines and after them.
func (b *block) frame(lines []string) (opening, closing string) {
	if b.header != nil {
		opening = "| " + strings.Join(b.header, " | ") + " |\n" + strings.Repeat("|---", len(b.header)) + "|\n"
	} else {
		fence := backticksAround(3, lines...)
		opening, closing = fence+cmp.Or(b.language, "diff")+"\n", fence+"\n"
	}
	switch {
	case b.folded:
		return "\n<details><summary>" + b.title + "</summary>\n\n" + opening, closing + "\n</details>\n"
	case b.title != "":
		return "\n<h4>" + b.title + "</h4>\n\n" + opening, closing
	}
	return "\n" + opening, closing
}

// render returns each line as Markdown, with every cell passed through shorten.
func (b *block) render(shorten func(string) string) []string {
	return mapped(b.lines, func(cells []string) string {
		if b.header == nil {
			return shorten(cells[0]) + "\n"
		}
		return "| " + strings.Join(mapped(cells, func(cell string) string { return codeSpan(shorten(sanitise(cell))) }), " | ") + " |\n"
	})
}

// backticksAround returns a run that none in the texts can close.
func backticksAround(least int, texts ...string) string {
	for _, text := range texts {
		run := 0
		for i := range len(text) {
			if run++; text[i] != '`' {
				run = 0
			}
			least = max(least, run+1)
		}
	}
	return strings.Repeat("`", least)
}

// codeSpan quotes a sanitised text, for a table too. A pipe goes between two spans as an entity, because
// parsers disagree on an escaped one that follows a backslash.
func codeSpan(text string) string {
	return strings.Join(mapped(strings.Split(text, "|"), func(part string) string {
		if part == "" {
			return ""
		}
		if strings.Trim(part, " ") != "" && strings.Trim(part, "` ") != part {
			part = " " + part + " " // the parser takes these off again
		}
		quote := backticksAround(1, part)
		return quote + part + quote
	}), "&#124;")
}

// codeElement quotes a text for a title.
func codeElement(text string) string {
	return "<code>" + html.EscapeString(clip(sanitise(text))) + "</code>"
}

// A sink makes blocks of what is written to a page, so that one piece of code decides what text and Markdown show.
type sink struct {
	blocks []*block
	// split lets a bold line start a folded block, and a gap end it.
	split bool
	// open takes the next line, if there is one to continue.
	open *block
}

// line starts every line with a column of its own, in which a diff has its signs. So none starts with
// a slash, which GitLab may take for a quick action even within a fence.
func (k *sink) line(s style, text string) {
	if s == bold && k.split {
		k.start(&block{rank: rankDetail, title: codeElement(text), folded: true, noun: "line"})
		return
	}
	if k.open == nil {
		k.start(&block{rank: rankResult, noun: "line"})
	}
	if text != "" || len(k.open.lines) > 0 {
		k.open.lines = append(k.open.lines, []string{withSign(s, text)})
	}
}

func (k *sink) start(b *block) { k.blocks, k.open = append(k.blocks, b), b }

func (k *sink) gap() {
	if k.split {
		k.open = nil
	}
}

// withSign moves the symbol of a change to the first column, where the forges colour by it.
func withSign(s style, text string) string {
	rest := strings.TrimLeft(text, " ")
	indent := text[:len(text)-len(rest)]
	switch {
	case s == green && strings.HasPrefix(rest, "+"), s == red && strings.HasPrefix(rest, "-"):
		return rest[:1] + indent + " " + rest[1:]
	case s == yellow && strings.HasPrefix(rest, "~"):
		return "!" + indent + " " + rest[1:]
	case s == alarm && (strings.HasPrefix(rest, "-") || strings.HasPrefix(rest, "!")):
		return "-" + text
	}
	return " " + text
}

func (k *sink) table(rows []row, header []string) {
	k.start(&block{rank: rankResult, noun: "row", header: header, lines: mapped(rows, func(r row) []string { return r.cells })})
	k.open = nil
}

// layOut makes blocks of a whole result.
func (u *UI) layOut(write func(*page)) []*block {
	k := &sink{split: true}
	write(&page{sink: k, diffContext: u.DiffContext})
	return k.blocks
}

// section makes blocks under a title, and none if nothing is written.
func (u *UI) section(like block, write func(*page)) []*block {
	k := &sink{}
	write(&page{sink: k, diffContext: u.DiffContext})
	return mapped(k.blocks, func(b *block) *block {
		titled := like
		titled.header, titled.lines = b.header, b.lines
		return &titled
	})
}
