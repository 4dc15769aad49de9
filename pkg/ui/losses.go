package ui

import (
	"cmp"
	"slices"
	"strings"

	"tfapp.dev/tfapp/pkg/diff"
)

// fewLosses is how many losses the end of a plan repeats.
const fewLosses = 20

func isLoss(action diff.Action) bool { return action == diff.Delete || action == diff.Replace }

func destroys(entry diff.Entry) bool {
	return isLoss(entry.Object.Action) || entry.Terraform != nil && entry.Terraform.Counts().Destroy > 0
}

// lossLines names each delete and replacement. The smallest groups come first, so that a cut cannot hide
// one database or Namespace behind thousands of ConfigMaps.
func (u *UI) lossLines(plan *diff.Plan) []string {
	type loss struct{ group, text string }
	var losses []loss
	size := map[string]int{}
	add := func(group, verb, name string) {
		losses = append(losses, loss{group, verb + " " + name})
		size[group]++
	}
	for _, entry := range plan.Entries {
		name := u.object(entry.Key)
		if isLoss(entry.Object.Action) {
			add(entry.Key.Kind, string(entry.Object.Action), name)
		}
		if entry.Terraform == nil {
			continue
		}
		for _, change := range entry.Terraform.Resources {
			if change.Action == diff.Replace && entry.Terraform.Certainty == diff.Preview {
				add(name, "may replace", name+": "+change.Address)
			} else if isLoss(change.Action) {
				add(name, string(change.Action), name+": "+change.Address)
			}
		}
	}
	slices.SortStableFunc(losses, func(a, b loss) int { return cmp.Or(size[a.group]-size[b.group], cmp.Compare(a.group, b.group)) })
	return mapped(losses, func(l loss) string { return l.text })
}

// losses repeats what is deleted or replaced, which may have scrolled far away.
func (u *UI) losses(p *page, plan *diff.Plan) {
	losses := u.lossLines(plan)
	if len(losses) == 0 {
		return
	}
	p.gap()
	p.line(alarm, "!! %s:", strings.ToUpper(plural(len(losses), "destructive change")))
	for _, loss := range losses[:min(len(losses), fewLosses)] {
		p.line(red, "!!   %s", loss)
	}
	if more := len(losses) - fewLosses; more > 0 {
		p.line(red, "!!   and %d more, all listed above", more)
	}
}
