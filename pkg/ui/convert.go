package ui

import (
	"strings"

	"tfapp.dev/tfapp/pkg/apis"
	"tfapp.dev/tfapp/pkg/convert"
)

// Conversion shows converted manifests as YAML, which is the result, and the report beside them on stderr.
func (u *UI) Conversion(result *convert.Result) {
	if u.Format == JSON {
		u.recordConversion(result)
		return
	}
	documents := mapped(result.Manifests, func(manifest apis.Tree) string { return asYAML(manifest) })
	if len(documents) > 0 {
		u.Raw(strings.Join(documents, "---\n"))
	}
	u.print(u.stderr, func(p *page) {
		p.notes(bold, "Converted", result.Converted)
		p.notes(bold, "Copied as they are", result.Copied)
		p.notes(bold, "Left out", result.Skipped)
		p.notes(bold, "Dropped fields", result.Dropped)
		p.notes(yellow, "Warnings", result.Warnings)
		p.steps(result.Steps)
	})
}

// notes lists remarks under the objects that they are about.
func (p *page) notes(s style, title string, notes []convert.Note) {
	if len(notes) == 0 {
		return
	}
	p.gap()
	p.line(s, "%s", title)
	for i, note := range notes {
		if i == 0 || note.Object != notes[i-1].Object {
			p.line(plain, "  %s (%s)", note.Object, note.Origin.File)
		}
		if text := strings.TrimPrefix(note.Field+": "+note.Text, ": "); text != "" {
			p.line(plain, "    %s", text)
		}
	}
}

func (p *page) steps(steps []convert.Step) {
	for i, step := range steps {
		if i == 0 {
			p.gap()
			p.line(bold, "To retire the operator, with the manifests saved as new.yaml")
		}
		p.line(plain, "  %d. %s", i+1, step.Text)
		for _, command := range step.Commands {
			p.line(cyan, "       %s", command)
		}
	}
}

type conversionDocument struct {
	Manifests []apis.Tree    `json:"manifests"`
	Converted []noteDocument `json:"converted"`
	Copied    []noteDocument `json:"copied"`
	Skipped   []noteDocument `json:"skipped"`
	Dropped   []noteDocument `json:"dropped"`
	Warnings  []noteDocument `json:"warnings"`
	Steps     []stepDocument `json:"steps"`
}

type noteDocument struct {
	Object string `json:"object"`
	Origin string `json:"origin"`
	Field  string `json:"field,omitempty"`
	Text   string `json:"text,omitempty"`
}

type stepDocument struct {
	Text     string   `json:"text"`
	Commands []string `json:"commands"`
}

func (u *UI) recordConversion(result *convert.Result) {
	notes := func(notes []convert.Note) []noteDocument {
		return mapped(notes, func(n convert.Note) noteDocument {
			return noteDocument{n.Object.String(), n.Origin.String(), n.Field, n.Text}
		})
	}
	u.record(func(d *document) {
		d.Conversion = &conversionDocument{
			Manifests: append([]apis.Tree{}, result.Manifests...),
			Converted: notes(result.Converted), Copied: notes(result.Copied), Skipped: notes(result.Skipped),
			Dropped: notes(result.Dropped), Warnings: notes(result.Warnings),
			Steps: mapped(result.Steps, func(s convert.Step) stepDocument { return stepDocument(s) }),
		}
	})
}
