package ui

import (
	"tfapp.dev/tfapp/pkg/apis"
	"tfapp.dev/tfapp/pkg/deploy"
	"tfapp.dev/tfapp/pkg/diff"
	"tfapp.dev/tfapp/pkg/resources"
)

type planDocument struct {
	// HasChanges can be true with totals of zero: for outputs, moves and imports.
	HasChanges bool           `json:"hasChanges"`
	Totals     totalsDocument `json:"totals"`
	// Changes has every Terraform, for its drift and certainty, and the other objects that change.
	Changes []changeDocument `json:"changes"`
	Notes   []string         `json:"notes,omitempty"`
}

type totalsDocument struct {
	diff.Totals
	Deferred int `json:"deferred"`
	// Drifted counts the Terraform resources that changed outside Terraform.
	Drifted int `json:"drifted"`
}

type changeDocument struct {
	resources.Key
	Action     diff.Action        `json:"action"`
	Detail     string             `json:"detail,omitempty"`
	Guard      diff.Guard         `json:"guard,omitempty"`
	Attributes []diff.Attribute   `json:"attributes,omitempty"`
	Terraform  *terraformDocument `json:"terraform,omitempty"`
}

type terraformDocument struct {
	Certainty   diff.Certainty    `json:"certainty"`
	Totals      apis.Counts       `json:"totals"`
	Source      apis.Source       `json:"source,omitzero"`
	PriorSource apis.Source       `json:"priorSource,omitzero"`
	Resources   []addressDocument `json:"resources"`
	Outputs     []addressDocument `json:"outputs"`
	Drift       []addressDocument `json:"drift"`
	Untracked   []string          `json:"untracked,omitempty"`
	Problem     string            `json:"problem,omitempty"`
}

type addressDocument struct {
	Address    string           `json:"address"`
	Action     diff.Action      `json:"action"`
	MovedFrom  string           `json:"movedFrom,omitempty"`
	Imported   bool             `json:"imported,omitempty"`
	Attributes []diff.Attribute `json:"attributes,omitempty"`
}

type outcomeDocument struct {
	resources.Key
	Action diff.Action   `json:"action"`
	Status deploy.Status `json:"status"`
	Error  string        `json:"error,omitempty"`
}

// memberDocument is the result for one app of a group.
type memberDocument struct {
	App           string                `json:"app"`
	Plan          *planDocument         `json:"plan,omitempty"`
	Outcomes      []outcomeDocument     `json:"outcomes"`
	OutcomeTotals outcomeTotalsDocument `json:"outcomeTotals"`
}

type outcomeTotalsDocument struct {
	Applied int `json:"applied"`
	Failed  int `json:"failed"`
	Skipped int `json:"skipped"`
}

func (d *document) addResult(member string, result *deploy.Result) {
	plan, outcomes, totals := newPlanDocument(result.Plan), mapped(result.Outcomes, newOutcome), countOutcomes(result.Outcomes)
	if member == "" {
		d.Plan, d.Outcomes, d.OutcomeTotals = plan, outcomes, &totals
	} else {
		d.Members = append(d.Members, memberDocument{member, plan, outcomes, totals})
	}
}

func countOutcomes(outcomes []deploy.Outcome) outcomeTotalsDocument {
	count := map[deploy.Status]int{}
	for _, outcome := range outcomes {
		count[outcome.Status]++
	}
	return outcomeTotalsDocument{count[deploy.Succeeded], count[deploy.Failed], count[deploy.Skipped]}
}

func countDrifted(plan *diff.Plan) (count int) {
	for _, entry := range plan.Entries {
		if entry.Terraform != nil {
			count += len(entry.Terraform.Drift)
		}
	}
	return count
}

func newPlanDocument(plan *diff.Plan) *planDocument {
	if plan == nil {
		return nil
	}
	return &planDocument{
		HasChanges: plan.Changes(),
		Totals:     totalsDocument{plan.Totals(), countDeferred(plan), countDrifted(plan)},
		Changes:    newChanges(plan),
		Notes:      plan.Notes,
	}
}

func newChanges(plan *diff.Plan) []changeDocument {
	changes := []changeDocument{}
	for _, entry := range plan.Entries {
		if listed(entry) || entry.Terraform != nil {
			changes = append(changes, changeDocument{
				Key: entry.Key, Action: entry.Action(), Detail: entry.Detail, Guard: entry.Guard,
				Attributes: entry.Object.Attributes, Terraform: newTerraformDocument(entry.Terraform),
			})
		}
	}
	return changes
}

func newTerraformDocument(t *diff.Terraform) *terraformDocument {
	if t == nil {
		return nil
	}
	address := func(c diff.Change) addressDocument {
		return addressDocument{c.Address, c.Action, c.MovedFrom, c.Imported, c.Attributes}
	}
	return &terraformDocument{
		Certainty: t.Certainty, Totals: t.Counts(), Source: t.Source, PriorSource: t.PriorSource,
		Resources: mapped(t.Resources, address), Outputs: mapped(t.Outputs, address), Drift: mapped(t.Drift, address),
		Untracked: t.Untracked, Problem: t.Problem,
	}
}

func newOutcome(o deploy.Outcome) outcomeDocument {
	return outcomeDocument{o.Key, o.Action, o.Status, o.Error}
}
