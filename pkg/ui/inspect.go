package ui

import (
	"cmp"
	"fmt"
	"slices"

	"tfapp.dev/tfapp/pkg/apis"
	"tfapp.dev/tfapp/pkg/deploy"
	"tfapp.dev/tfapp/pkg/kube"
	"tfapp.dev/tfapp/pkg/resources"
)

var healthStyles = map[kube.Condition]style{kube.Waiting: yellow, kube.Failed: red}

// Inspection shows an app's objects, as a list or as a tree, and then each Terraform's state.
func (u *UI) Inspection(objects []deploy.Inspected, tree bool) {
	if !tree {
		objects = flatten(objects)
	}
	u.tabular(func(p *page) {
		if tree {
			var rows []row
			for _, object := range objects {
				rows = appendBranch(rows, object, "", "")
			}
			p.table(rows, "Namespace", "Object", "Health", "Detail")
		} else {
			p.table(mapped(objects, func(o deploy.Inspected) row { return healthRow(o, o.Key.Kind, o.Key.Name) }),
				"Namespace", "Kind", "Name", "Health", "Detail")
		}
		for _, object := range objects {
			if object.Terraform != nil {
				p.gap()
				p.line(bold, "%s", u.object(object.Key))
				p.infrastructure(object.Terraform, !tree)
			}
		}
	}, func(d *document) { d.Objects = mapped(objects, newObjectDocument) }, func() kappTable { return kappResources(flatten(objects)) })
}

// flatten puts each object's children after it.
func flatten(objects []deploy.Inspected) (flat []deploy.Inspected) {
	for _, object := range objects {
		children := object.Children
		object.Children = nil
		flat = append(append(flat, object), flatten(children)...)
	}
	return flat
}

func healthRow(object deploy.Inspected, name ...string) row {
	detail := firstLine(object.Health.Message)
	if object.Terraform != nil {
		detail = cmp.Or(detail, plural(len(object.Terraform.Resources), "resource"))
	}
	cells := slices.Concat([]string{object.Key.Namespace}, name, []string{string(object.Health.Condition), detail})
	return row{healthStyles[object.Health.Condition], cells}
}

// appendBranch adds an object after lead, and what belongs to it after indent.
func appendBranch(rows []row, object deploy.Inspected, lead, indent string) []row {
	rows = append(rows, healthRow(object, lead+object.Key.Kind+"/"+object.Key.Name))
	var addresses []string
	if object.Terraform != nil {
		addresses = object.Terraform.Resources
	}
	remaining := len(addresses) + len(object.Children)
	fork := func() (string, string) {
		if remaining--; remaining == 0 {
			return indent + "└─ ", indent + "   "
		}
		return indent + "├─ ", indent + "│  "
	}
	for _, address := range addresses {
		lead, _ := fork()
		rows = append(rows, newRow(plain, object.Key.Namespace, lead+address, "", ""))
	}
	for _, child := range object.Children {
		lead, indent := fork()
		rows = appendBranch(rows, child, lead, indent)
	}
	return rows
}

func (p *page) infrastructure(t *deploy.Infrastructure, listResources bool) {
	p.line(plain, "  Last run: %s", describeRun(t.LastRun))
	if t.LastRun != nil && t.LastRun.Error != "" {
		p.paragraph(red, "  Failure: ", t.LastRun.Error)
	}
	if listResources && len(t.Resources) > 0 {
		p.line(plain, "  Resources:")
		for _, address := range t.Resources {
			p.line(plain, "    %s", address)
		}
	}
	p.untracked(t.Untracked)
}

func describeRun(run *apis.Run) string {
	if run == nil {
		return "none"
	}
	text := fmt.Sprintf("%s at %s, %s, %s", run.Action, timestamp(run.StartedAt.Time), counts(run.Counts), verdict(run.FinishedAt != nil, run.Error))
	if run.Engine != "" {
		text += " (" + run.Engine + ")"
	}
	return text
}

type objectDocument struct {
	resources.Key
	Health    kube.Condition          `json:"health"`
	Message   string                  `json:"message,omitempty"`
	Terraform *infrastructureDocument `json:"terraform,omitempty"`
	// Object and Status are masked, and only there when asked for.
	Object   map[string]any   `json:"object,omitempty"`
	Status   map[string]any   `json:"status,omitempty"`
	Children []objectDocument `json:"children,omitempty"`
}

type infrastructureDocument struct {
	State     apis.StateInfo `json:"state"`
	Resources []string       `json:"resources"`
	Untracked []string       `json:"untracked,omitempty"`
	LastRun   *apis.Run      `json:"lastRun,omitempty"`
}

func newObjectDocument(object deploy.Inspected) objectDocument {
	d := objectDocument{
		Key: object.Key, Health: object.Health.Condition, Message: object.Health.Message,
		Children: mapped(object.Children, newObjectDocument),
	}
	if t := object.Terraform; t != nil {
		d.Terraform = &infrastructureDocument{t.State, append([]string{}, t.Resources...), t.Untracked, t.LastRun}
	}
	return d
}
