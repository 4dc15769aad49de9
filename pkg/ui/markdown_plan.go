package ui

import (
	"slices"

	"tfapp.dev/tfapp/pkg/deploy"
	"tfapp.dev/tfapp/pkg/diff"
	"tfapp.dev/tfapp/pkg/resources"
)

// fewRows is how long a table of changes may be before it is folded.
const fewRows = 20

// describe adds what came of a pipeline. For a member of a group, each title names the app.
func (u *UI) describe(c *comment, member string, result *deploy.Result) {
	replanned := c.replanned
	c.replanned = nil
	if result.Plan == nil {
		return
	}
	add := func(like block, write func(*page)) {
		if member != "" {
			like.title = codeElement(member) + ": " + like.title
		}
		c.add(u.section(like, write)...)
	}
	plan := withLaterPlans(result.Plan, replanned)
	if member == "" {
		c.totals = "**" + totalsLine(plan) + "**"
	}

	add(block{rank: rankGuard, title: "Guarded infrastructure", noun: "guard line"}, func(p *page) {
		for _, entry := range plan.Entries {
			if entry.Guard != "" {
				u.guard(p, entry)
			}
		}
	})
	losses := u.lossLines(plan)
	add(block{rank: rankLoss, title: "⚠️ " + plural(len(losses), "destructive change"), noun: "destructive change"}, func(p *page) {
		for _, loss := range losses {
			p.line(red, "- %s", loss)
		}
	})
	add(block{rank: rankNotice, title: "Summary", noun: "notice line"}, func(p *page) {
		if member != "" {
			p.line(plain, "%s", totalsLine(plan))
		}
		if len(result.Outcomes) > 0 {
			u.outcomes(p, result.Outcomes)
		}
		for _, entry := range plan.Entries {
			if entry.Terraform != nil {
				p.untracked(entry.Terraform.Untracked)
			}
		}
		u.notes(p, plan)
	})
	if rows, header := changeRows(plan, result.Outcomes); len(rows) > 0 {
		add(block{rank: rankResult, title: plural(len(rows), "change"), folded: len(rows) > fewRows, noun: "row"}, func(p *page) { p.table(rows, header...) })
	}
	for _, entry := range plan.Entries {
		if u.hasBody(entry) {
			like := block{rank: rankDetail, title: u.detailTitle(entry), folded: true, noun: "detail line"}
			if destroys(entry) {
				like.rank = rankLossDetail
			}
			add(like, func(p *page) { u.body(p, entry) })
		}
	}
}

// withLaterPlans puts the plans that were made during the apply in the place of their previews,
// since those are what was applied or refused.
func withLaterPlans(first *diff.Plan, later []diff.Entry) *diff.Plan {
	latest := map[resources.Key]diff.Entry{}
	for _, entry := range later {
		latest[entry.Key] = entry
	}
	plan := *first
	plan.Entries = mapped(first.Entries, func(entry diff.Entry) diff.Entry {
		again, found := latest[entry.Key]
		if !found {
			return entry
		}
		again.Detail = "planned again"
		return again
	})
	return &plan
}

// changeRows has the rows that matter most at the top: failures, losses, Terraforms, then updates.
func changeRows(plan *diff.Plan, outcomes []deploy.Outcome) (rows []row, header []string) {
	status := map[resources.Key]deploy.Status{}
	for _, outcome := range outcomes {
		status[outcome.Key] = outcome.Status
	}
	urgency := func(entry diff.Entry) int {
		return slices.Index([]bool{status[entry.Key] == deploy.Failed, destroys(entry), entry.Terraform != nil, entry.Action() == diff.Update, true}, true)
	}
	entries := slices.DeleteFunc(slices.Clone(plan.Entries), func(entry diff.Entry) bool { return !listed(entry) && status[entry.Key] == "" })
	slices.SortStableFunc(entries, func(a, b diff.Entry) int { return urgency(a) - urgency(b) })
	header = slices.Clone(changeColumns)
	if len(outcomes) > 0 {
		header = append(header, "Result")
	}
	return mapped(entries, func(entry diff.Entry) row {
		return newRow(plain, append(changeCells(entry), string(status[entry.Key]))[:len(header)]...)
	}), header
}

func (u *UI) detailTitle(entry diff.Entry) string {
	title := codeElement(u.object(entry.Key))
	if entry.Changes() {
		title += " " + string(entry.Action())
	}
	if t := entry.Terraform; t != nil && len(t.Drift) > 0 {
		title += " (" + plural(len(t.Drift), "drifted resource") + ")"
	}
	return title
}
