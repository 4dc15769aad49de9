package ui

import (
	"strconv"

	"tfapp.dev/tfapp/pkg/app"
)

// Apps lists apps, each with its last deploy.
func (u *UI) Apps(records []*app.Record) {
	apps := mapped(records, newAppDocument)
	u.tabular(func(p *page) {
		p.table(mapped(apps, func(a appDocument) row {
			last, started := a.LastDeploy, ""
			if !last.StartedAt.IsZero() {
				started = timestamp(last.StartedAt)
			}
			return newRow(last.style(), a.Namespace, a.Name, strconv.Itoa(a.Terraforms), started, last.Status)
		}), "Namespace", "Name", "Terraforms", "Last change", "Status")
	}, func(d *document) { d.Apps = apps }, func() kappTable { return kappApps(records, u.Namespace == "") })
}

type appDocument struct {
	Namespace  string            `json:"namespace"`
	Name       string            `json:"name"`
	Labels     map[string]string `json:"labels,omitempty"`
	Terraforms int               `json:"terraforms"`
	LastDeploy deployDocument    `json:"lastDeploy,omitzero"`
}

func newAppDocument(record *app.Record) appDocument {
	d := appDocument{Namespace: record.Namespace, Name: record.Name, Labels: record.Labels, Terraforms: len(record.States)}
	if count := len(record.History); count > 0 {
		d.LastDeploy = newDeployDocument(record.History[count-1])
	}
	return d
}
