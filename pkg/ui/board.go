package ui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"tfapp.dev/tfapp/pkg/deploy"
	"tfapp.dev/tfapp/pkg/protocol"
	"tfapp.dev/tfapp/pkg/resources"
)

// stage is how far a step has come. The board lists its steps in this order.
type stage int

const (
	done stage = iota
	failed
	running
	waiting
	stages
)

var stageLooks = [stages]span{done: {green, "done"}, failed: {alarm, "failed"}, running: {cyan, "running"}, waiting: {faint, "waiting"}}

// noticeable is how long a step takes before its time is worth telling.
const noticeable = time.Second

// board follows the steps of a plan or an apply. An event costs the same however many there are.
type board struct {
	applying bool
	began    time.Time
	name     func(resources.Key) string
	steps    []step
	byKey    map[resources.Key]*step
	// order has the Terraforms first, since they take longest.
	order []*step
}

type step struct {
	deploy.Step
	stage        stage
	began, ended time.Time
	// remark is what it does or waits for, and at last what came of it.
	remark string
	tally  protocol.Tally
}

func newBoard(event deploy.Event, name func(resources.Key) string) *board {
	b := &board{
		applying: event.Kind == deploy.Applying, began: time.Now(), name: name,
		steps: make([]step, len(event.Steps)), byKey: make(map[resources.Key]*step, len(event.Steps)),
	}
	var objects []*step
	for i, given := range event.Steps {
		s := &b.steps[i]
		if s.Step, s.stage = given, waiting; s.Key.Name == "" {
			continue
		}
		if b.byKey[s.Key] = s; s.Key.IsTerraform() {
			b.order = append(b.order, s)
		} else {
			objects = append(objects, s)
		}
	}
	b.order = append(b.order, objects...)
	return b
}

// note takes in an event about a step that has not ended, and returns that step.
func (b *board) note(event deploy.Event) *step {
	s := b.byKey[event.Key]
	if s == nil || s.stage < running {
		return nil
	}
	switch event.Kind {
	case deploy.Started:
		s.stage, s.began = running, time.Now()
	case deploy.Activity, deploy.Waiting:
		s.remark = event.Text
	case deploy.Tallied:
		if event.Tally.Done == 0 || event.Tally.Done > s.tally.Done { // a new try, or not a late line of the log
			s.tally = event.Tally
		}
	case deploy.Applied:
		s.stage, s.ended, s.remark, s.Idle = done, time.Now(), event.Text, false
	case deploy.Ended:
		if s.stage, s.ended, s.remark = done, time.Now(), ""; event.Err != nil {
			s.stage, s.remark, s.Idle = failed, gist(event.Err), false
		} else if b.applying {
			s.remark = "no change"
		}
	default:
		return nil
	}
	return s
}

func (s *step) elapsed() time.Duration {
	return cmp.Or(s.ended, time.Now()).Sub(s.began).Truncate(time.Second)
}

// shown leaves out a step that changes nothing, unless it holds things up.
func (s *step) shown() bool { return !s.Idle || s.stage == running && s.elapsed() >= noticeable }

// census counts the steps of each stage, and returns at most the first few of each.
func (b *board) census(few int) (count [stages]int, first [stages][]*step) {
	for _, s := range b.order {
		if !s.shown() {
			continue
		}
		if count[s.stage]++; len(first[s.stage]) < few {
			first[s.stage] = append(first[s.stage], s)
		}
	}
	return count, first
}

func (b *board) verb() string {
	if b.applying {
		return "applying"
	}
	return "planning"
}

func (b *board) elapsed() time.Duration { return time.Since(b.began).Truncate(time.Second) }

func describeCensus(count [stages]int) string {
	var parts []string
	for stage, n := range count {
		if n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", stageLooks[stage].text))
		}
	}
	return strings.Join(parts, ", ")
}

// draw writes a heading and a row for each step that there is room for, and no line wider than the page.
func (b *board) draw(p *page, height int) {
	count, first := b.census(height)
	heading := fmt.Sprintf("%s%s for %s", strings.ToUpper(b.verb()[:1]), b.verb()[1:], b.elapsed())
	p.fitted(span{bold, strings.TrimSuffix(heading+": "+describeCensus(count), ": ")})

	// Each stage gets a row in turn, and what runs gets two, so that none crowds out the others.
	var share [stages]int
	room := height - 1
	for range height {
		for _, stage := range []stage{failed, running, waiting, running, done} {
			if room > 0 && share[stage] < len(first[stage]) {
				share[stage]++
				room--
			}
		}
	}
	var rows []*step
	for stage, n := range share {
		rows = append(rows, first[stage][:n]...)
	}
	b.rows(p, rows)
}

// drawLast leaves a record of the steps that have ended.
func (b *board) drawLast(p *page) {
	count, first := b.census(longTable)
	if count[done] > longTable {
		first[done] = first[done][:fewNames]
	}
	ended := slices.Concat(first[done], first[failed])
	if len(ended) > 0 {
		p.line(plain, "")
	}
	b.rows(p, ended)
	if more := count[done] + count[failed] - len(ended); more > 0 {
		p.fitted(span{faint, fmt.Sprintf("  and %d more", more)})
	}
	if count[failed] > 0 {
		p.gap() // the error follows
	}
}

func (b *board) rows(p *page, steps []*step) {
	names := mapped(steps, func(s *step) string { return truncate(sanitise(b.name(s.Key)), p.width*2/5) })
	var nameWidth int
	for _, name := range names {
		nameWidth = max(nameWidth, cells(name))
	}
	for i, s := range steps {
		look, elapsed := stageLooks[s.stage], ""
		if s.stage != waiting {
			elapsed = s.elapsed().String()
		}
		text := fmt.Sprintf("  %s %6s  %s", pad(names[i], nameWidth), elapsed, b.detail(s))
		p.fitted(span{look.style, fmt.Sprintf("  %-7s", look.text)}, span{plain, strings.TrimRight(text, " ")})
	}
}

func (b *board) detail(s *step) string {
	if s.stage == waiting {
		if needs := b.pending(s); needs != "" {
			return "for " + needs
		}
		return ""
	}
	var parts []string
	if s.tally.Planned > 0 {
		parts = append(parts, s.tally.String()+" resources")
	}
	if s.remark != "" {
		parts = append(parts, firstLine(s.remark))
	}
	return strings.Join(parts, ", ")
}

// pending names the first few steps that must succeed before s can start.
func (b *board) pending(s *step) string {
	const few = 3
	var names []string
	seen := map[int]bool{}
	var visit func(*step)
	visit = func(s *step) {
		for _, index := range s.Needs {
			need := &b.steps[index]
			if len(names) > few {
				return
			}
			if need.stage == done || seen[index] {
				continue
			}
			// What joins others, or has nothing to do itself, only passes their delay on.
			if seen[index] = true; need.Key.Name == "" || need.Idle && need.stage == waiting {
				visit(need)
			} else {
				names = append(names, b.name(need.Key))
			}
		}
	}
	if visit(s); len(names) > few {
		return strings.Join(names[:few], ", ") + " and more"
	}
	return strings.Join(names, ", ")
}

// report writes what is going on, for a log that has been silent.
func (b *board) report(p *page) {
	const few = 5
	count, first := b.census(few)
	p.line(plain, "%s", strings.TrimSuffix(fmt.Sprintf("Still %s after %s: %s", b.verb(), b.elapsed(), describeCensus(count)), ": "))
	for _, s := range first[running] {
		p.line(plain, "  %s", strings.TrimSuffix(fmt.Sprintf("%s (%s): %s", b.name(s.Key), s.elapsed(), b.detail(s)), ": "))
	}
}
