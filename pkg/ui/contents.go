package ui

import (
	"slices"

	"tfapp.dev/tfapp/pkg/deploy"
)

// Manifests shows the objects' masked contents as a stream of YAML documents.
func (u *UI) Manifests(objects []deploy.Inspected) {
	objects = withContent(objects)
	if u.Format != JSON {
		for _, object := range objects {
			u.Raw("---\n" + asYAML(object.Content))
		}
		return
	}
	u.record(listObjects(objects, func(d *objectDocument, object deploy.Inspected) { d.Object = object.Content }))
}

// Statuses shows the status of each object.
func (u *UI) Statuses(objects []deploy.Inspected) {
	objects = withContent(objects)
	u.tabular(
		func(p *page) {
			for _, object := range objects {
				p.gap()
				p.line(bold, "%s", u.object(object.Key))
				for line := range lines(asYAML(statusOf(object))) {
					p.line(plain, "  %s", line)
				}
			}
		},
		listObjects(objects, func(d *objectDocument, object deploy.Inspected) { d.Status = statusOf(object) }),
		func() kappTable { return kappStatuses(objects) },
	)
}

func withContent(objects []deploy.Inspected) []deploy.Inspected {
	return slices.DeleteFunc(flatten(objects), func(object deploy.Inspected) bool { return object.Content == nil })
}

func listObjects(objects []deploy.Inspected, extend func(*objectDocument, deploy.Inspected)) func(*document) {
	return func(d *document) {
		d.Objects = mapped(objects, newObjectDocument)
		for i, object := range objects {
			extend(&d.Objects[i], object)
		}
	}
}

func statusOf(object deploy.Inspected) map[string]any {
	if status, ok := object.Content["status"].(map[string]any); ok {
		return status
	}
	return map[string]any{}
}
