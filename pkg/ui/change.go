package ui

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"tfapp.dev/tfapp/pkg/diff"
)

// mark is how an action looks. The symbols and the words are Terraform's.
type mark struct {
	symbol string
	style  style
	remark string
}

var marks = map[diff.Action]mark{
	diff.None:    {"=", plain, "stays as it is"},
	diff.Create:  {"+", green, "will be created"},
	diff.Update:  {"~", yellow, "will be updated in-place"},
	diff.Delete:  {"-", red, "will be destroyed"},
	diff.Replace: {"-/+", alarm, "must be replaced"},
	diff.Read:    {"<=", cyan, "will be read during apply"},
	diff.Forget:  {".", cyan, "will be forgotten, not destroyed"},
}

func markOf(action diff.Action) mark {
	return cmp.Or(marks[action], mark{"?", yellow, string(action)})
}

// change writes what happens to one Terraform address.
func (p *page) change(change diff.Change, certainty diff.Certainty) {
	m := markOf(change.Action)
	if change.Action == diff.Replace && certainty == diff.Preview {
		m.remark = "may be replaced"
	}
	var origins []string
	if change.MovedFrom != "" {
		origins = append(origins, "moved from "+change.MovedFrom)
	}
	if change.Imported {
		origins = append(origins, "imported")
	}
	if len(origins) > 0 {
		m.remark += " (" + strings.Join(origins, "; ") + ")"
	}
	p.line(m.style, "  %s %s %s", m.symbol, change.Address, m.remark)
	p.attributes("      ", change)
}

// output writes an output's change with no heading, as one assignment for each value in it.
func (p *page) output(change diff.Change) {
	if len(change.Attributes) == 0 {
		m := markOf(change.Action)
		p.styled(span{m.style, "  " + m.symbol}, span{plain, " " + change.Address})
	}
	change.Attributes = mapped(change.Attributes, func(attribute diff.Attribute) diff.Attribute {
		if attribute.Path != "" && attribute.Path[0] != '[' {
			attribute.Path = "." + attribute.Path
		}
		attribute.Path = change.Address + attribute.Path
		return attribute
	})
	p.attributes("  ", change)
}

// drift writes what has happened to an address, with no symbol, since the apply does not do it.
func (p *page) drift(change diff.Change) {
	verb := "changed"
	if change.Action == diff.Delete {
		verb, change.Attributes = "deleted", nil
	}
	p.line(cyan, "  drift: %s was %s outside Terraform", change.Address, verb)
	p.attributes("      ", change)
}

func (p *page) attributes(indent string, change diff.Change) {
	// Longer names are not aligned, so that one deep path does not push every value off the screen.
	const longName = 32
	var width int
	names := mapped(change.Attributes, func(attribute diff.Attribute) string {
		name := sanitise(cmp.Or(attribute.Path, "value"))
		if cells(name) <= longName {
			width = max(width, cells(name))
		}
		return name
	})
	for i, attribute := range change.Attributes {
		p.attribute(indent, pad(names[i], width), attribute)
	}
}

func (p *page) attribute(indent, name string, attribute diff.Attribute) {
	const null = "null"
	m := marks[diff.Update]
	values := []span{{plain, attribute.Before}, {yellow, " -> "}, {plain, attribute.After}}
	switch {
	case attribute.Before == "":
		m, values = marks[diff.Create], []span{{plain, cmp.Or(attribute.After, null)}}
	case attribute.After == "":
		m, values = marks[diff.Delete], []span{{plain, attribute.Before}, {faint, " -> " + null}}
	}
	before, wasText := stringIn(attribute.Before)
	after, isText := stringIn(attribute.After)
	asHeredoc := wasText && isText && strings.Contains(before+after, "\n") && asLines(before) != asLines(after)
	if asHeredoc {
		values = []span{{plain, "<<-EOT"}}
	}
	if attribute.ForcesReplacement {
		values = append(values, span{red, " # forces replacement"})
	}
	p.styled(append([]span{{plain, indent}, {m.style, m.symbol}, {plain, " " + name + " = "}}, values...)...)
	if asHeredoc {
		p.heredoc(indent+"    ", asLines(before), asLines(after))
		p.line(plain, "%s  EOT", indent)
	}
}

// stringIn decodes one side of an attribute, if that is a string or absent.
func stringIn(side string) (text string, ok bool) {
	ok = side == "" || side[0] == '"' && json.Unmarshal([]byte(side), &text) == nil
	return text, ok
}

// asLines ends the last line, so that it equals the same line elsewhere in a text.
func asLines(text string) string {
	if text == "" || strings.HasSuffix(text, "\n") {
		return text
	}
	return text + "\n"
}

var lineMarks = map[udiff.OpKind]mark{udiff.Insert: marks[diff.Create], udiff.Delete: marks[diff.Delete], udiff.Equal: {symbol: " "}}

// heredoc writes the lines that differ between two texts, and a few around them.
func (p *page) heredoc(indent, before, after string) {
	context := p.diffContext
	if context < 0 || context > len(before) {
		context = len(before)
	}
	next := 1 // the first line of before that is not accounted for
	skipTo := func(line int) {
		if line > next {
			p.line(faint, "%s  # (%s hidden)", indent, plural(line-next, "unchanged line"))
		}
		next = line
	}
	// It fails only for edits that do not fit the text.
	unified, _ := udiff.ToUnifiedDiff("", "", before, udiff.Lines(before, after), context)
	for _, hunk := range unified.Hunks {
		skipTo(hunk.FromLine)
		for _, line := range hunk.Lines {
			m := lineMarks[line.Kind]
			p.line(m.style, "%s%s %s", indent, m.symbol, strings.TrimSuffix(line.Content, "\n"))
			if line.Kind != udiff.Insert {
				next++
			}
		}
	}
	skipTo(strings.Count(before, "\n") + 1)
}
