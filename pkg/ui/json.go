package ui

import (
	"bytes"
	"encoding/json"
	"errors"

	"tfapp.dev/tfapp/pkg/deploy"
)

// Schema versions the JSON document. Within a version, fields are only added.
const Schema = "tfapp.dev/v1"

// document is the JSON form of every result. It has types of its own, so that a field added to a plan
// or a record, which may be a digest or a state, is not published by accident.
// A command's own lists are present even when they are empty.
type document struct {
	Schema    string `json:"schema"`
	Command   string `json:"command"`
	App       string `json:"app,omitempty"`
	Namespace string `json:"namespace,omitempty"`

	Plan *planDocument `json:"plan,omitempty"`
	// Replanned holds the plans that were made during the apply, in order.
	Replanned     []changeDocument          `json:"replanned,omitempty"`
	Outcomes      []outcomeDocument         `json:"outcomes,omitzero"`
	OutcomeTotals *outcomeTotalsDocument    `json:"outcomeTotals,omitempty"`
	Members       []memberDocument          `json:"members,omitempty"`
	Objects       []objectDocument          `json:"objects,omitzero"`
	Apps          []appDocument             `json:"apps,omitzero"`
	History       []deployDocument          `json:"history,omitzero"`
	States        []snapshotDocument        `json:"states,omitzero"`
	Outputs       map[string]outputDocument `json:"outputs,omitzero"`
	Conversion    *conversionDocument       `json:"conversion,omitempty"`
	Validation    *validationDocument       `json:"validation,omitempty"`
	Mermaid       string                    `json:"mermaid,omitempty"`
	Label         string                    `json:"label,omitempty"`
	Image         string                    `json:"image,omitempty"`
	Version       string                    `json:"version,omitempty"`

	Warnings []string `json:"warnings,omitempty"`
	// Unapproved says what needs a further approval.
	Unapproved []string `json:"unapproved,omitempty"`
	Error      string   `json:"error,omitempty"`
	ExitCode   int      `json:"exitCode"`
}

func (u *UI) encode(end Ending) (encoded []byte) {
	u.record(func(d *document) {
		d.Schema, d.Command, d.App, d.Namespace, d.ExitCode = Schema, end.Command, u.App, u.Namespace, end.ExitCode
		if end.Err != nil {
			d.Error = end.Err.Error()
		}
		if approval, ok := errors.AsType[*deploy.ApprovalError](end.Err); ok {
			d.Unapproved = approval.Reasons
		}
		encoded = indentedJSON(d)
	})
	return encoded
}

func indentedJSON[D document | kappDocument](d *D) []byte {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(d) // it holds nothing that JSON cannot
	// The encoder lets some control characters through. Escaping them changes no value.
	var p page
	p.verbatim(encoded.String())
	return p.text.Bytes()
}

// mapped turns each item into another. Its result is never nil, so that an empty list is [] in JSON.
func mapped[From, To any](items []From, to func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = to(item)
	}
	return converted
}
