package ui

import (
	"fmt"

	"tfapp.dev/tfapp/pkg/deploy"
	"tfapp.dev/tfapp/pkg/resources"
	"tfapp.dev/tfapp/pkg/value"
)

// validationDocument is what validate found.
type validationDocument struct {
	// Objects counts the Kubernetes objects, and leaves the Terraforms out.
	Objects    int               `json:"objects"`
	Terraforms int               `json:"terraforms"`
	Errors     []findingDocument `json:"errors"`
	// Unchecked is what only a deploy can settle.
	Unchecked []findingDocument `json:"unchecked"`
	Notes     []string          `json:"notes,omitempty"`
}

// findingDocument is a remark on a place in the files.
type findingDocument struct {
	File      string `json:"file,omitempty"`
	Line      int    `json:"line,omitempty"`
	Kind      string `json:"kind,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
	Field     string `json:"field,omitempty"`
	Message   string `json:"message"`
}

func newValidation(validation *deploy.Validation) *validationDocument {
	finding := func(e *resources.Error) findingDocument {
		return findingDocument{
			File: e.Origin.File, Line: e.Origin.Line, Kind: e.Key.Kind, Namespace: e.Key.Namespace, Name: e.Key.Name,
			Field: value.Path(e.Field).String(), Message: e.Err.Error(),
		}
	}
	d := &validationDocument{Errors: mapped(validation.Errors, finding), Unchecked: mapped(validation.Unchecked, finding), Notes: validation.Notes}
	for _, key := range validation.Objects {
		if key.IsTerraform() {
			d.Terraforms++
		} else {
			d.Objects++
		}
	}
	return d
}

// Validation shows each error as file:line: cause, which editors can follow. It returns an error if there are any.
func (u *UI) Validation(validation *deploy.Validation) error {
	found := newValidation(validation)
	u.result(func(p *page) {
		list := func(s style, lead string, findings []*resources.Error) {
			for _, finding := range findings {
				named := *finding
				if named.Key.Namespace == u.Namespace {
					named.Key.Namespace = ""
				}
				p.paragraph(s, lead, named.Error())
			}
		}
		list(plain, "", validation.Errors)
		if len(validation.Unchecked) > 0 {
			p.gap()
			p.line(bold, "Only a deploy can check these:")
			list(plain, "  ", validation.Unchecked)
		}
		for _, note := range validation.Notes {
			p.paragraph(yellow, "Note: ", note)
		}
		if len(validation.Errors) == 0 {
			p.gap()
			p.line(green, "Valid: %s and %s.", plural(found.Objects, "Kubernetes object"), plural(found.Terraforms, "Terraform"))
		}
	}, func(d *document) { d.Validation = found })
	if len(validation.Errors) > 0 {
		return fmt.Errorf("the files have %s", plural(len(validation.Errors), "error"))
	}
	return nil
}
