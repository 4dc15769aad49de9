package runner

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"tfapp.dev/tfapp/pkg/apis"
	"tfapp.dev/tfapp/pkg/protocol"
)

// maxErrors keeps one mistake in a resource with many instances from burying the rest of a message.
const maxErrors = 20

// stream reads the JSON messages of one plan or apply. It logs progress and keeps the diagnostics.
// What it does not know it drops, since outputs and planned values come the same way.
type stream struct {
	log  *logger
	dirs layout
	root string
	// public holds the addresses whose IDs may be shown.
	public map[string]bool
	// started is told whenever the engine calls a provider about a resource.
	started func()

	// release is the engine's version, and drifted is set if a refresh found anything changed.
	release string
	drifted bool

	errors   []tfjson.Diagnostic
	warnings []string
	// done counts the operations that completed.
	done apis.Counts
	// planned counts those that the engine has announced.
	planned int
}

func (t *task) newStream(public map[string]bool) *stream {
	return &stream{log: t.log, dirs: t.dirs, root: t.workspace.root, public: public}
}

func (s *stream) read(line string) {
	var message struct {
		Type            string
		Text            string `json:"@message"`
		Terraform, Tofu string
		Diagnostic      tfjson.Diagnostic
		Change          struct{ Action string }
		Hook            struct {
			Resource struct{ Addr string }
			Action   string
			IDKey    string `json:"id_key"`
			IDValue  string `json:"id_value"`
		}
	}
	if json.Unmarshal([]byte(line), &message) != nil {
		return
	}
	if message.Hook.Resource.Addr != "" {
		s.started()
	}
	switch hook := message.Hook; message.Type {
	case "version":
		s.release = message.Terraform + message.Tofu
	case "resource_drift":
		s.drifted = true
	case "planned_change":
		s.planned += operations[message.Change.Action]
	case "diagnostic":
		s.note(message.Diagnostic)
	case "provision_progress":
		s.log.print(message.Text)
	case "apply_start", "apply_progress", "apply_complete", "apply_errored":
		if hook.Action == "read" { // a data source, read with every refresh
			return
		}
		if !s.public[hook.Resource.Addr] {
			message.Text = strings.Replace(message.Text, fmt.Sprintf(" [%s=%s]", hook.IDKey, hook.IDValue), "", 1)
		}
		if message.Type == "apply_complete" && operations[hook.Action] > 0 {
			message.Text = s.tally(hook.Action).Mark(message.Text)
		}
		s.log.print(message.Text)
	}
}

// operations says how many an action takes.
var operations = map[string]int{"create": 1, "update": 1, "delete": 1, "replace": 2}

func (s *stream) tally(action string) protocol.Tally {
	switch action {
	case "create":
		s.done.Add++
	case "update":
		s.done.Change++
	case "delete":
		s.done.Destroy++
	}
	return protocol.Tally{Done: protocol.Changes(s.done), Planned: s.planned}
}

func (s *stream) note(d tfjson.Diagnostic) {
	if d.Severity == tfjson.DiagnosticSeverityError {
		s.errors = append(s.errors, d)
		return
	}
	warning := "Warning: " + d.Summary
	if place, _ := s.locate(d); place != "" {
		warning += " (" + place + ")"
	}
	if gist, _, _ := strings.Cut(d.Detail, "\n"); gist != "" {
		warning += ": " + gist
	}
	if !slices.Contains(s.warnings, warning) {
		s.warnings = append(s.warnings, warning)
	}
}

func (s *stream) logWarnings() {
	for _, warning := range s.warnings {
		s.log.print(warning)
	}
}

// describeErrors words the errors as the engine would, but for the values of expressions.
func (s *stream) describeErrors() string {
	var text strings.Builder
	for _, d := range s.errors[:min(len(s.errors), maxErrors)] {
		fmt.Fprintf(&text, "Error: %s\n", d.Summary)
		if d.Address != "" {
			fmt.Fprintf(&text, "  with %s\n", d.Address)
		}
		place, code := s.locate(d)
		if place != "" {
			fmt.Fprintf(&text, "  on %s\n", place)
		}
		if code != "" {
			fmt.Fprintf(&text, "    %s\n", code)
		}
		if detail := strings.TrimSpace(d.Detail); detail != "" {
			text.WriteString(detail + "\n")
		}
		text.WriteString("\n")
	}
	if more := len(s.errors) - maxErrors; more > 0 {
		fmt.Fprintf(&text, "There are %d more errors.\n", more)
	}
	return text.String()
}

// locate gives a diagnostic's file:line as the user knows it, and the code there unless that sets variables.
func (s *stream) locate(d tfjson.Diagnostic) (place, code string) {
	if d.Range == nil {
		return "", ""
	}
	name, path := d.Range.Filename, d.Range.Filename
	if !filepath.IsAbs(path) {
		path = filepath.Join(s.root, path)
	}
	if path == s.dirs.vars(ownVarFile) {
		return "", ""
	}
	if strings.HasPrefix(path, s.dirs.vars()) {
		return fmt.Sprintf("%s:%d", filepath.Base(path), d.Range.Start.Line), ""
	}
	if inside, ok := strings.CutPrefix(path, s.dirs.data()); ok {
		name = ".terraform" + inside
	}
	if d.Snippet != nil && !strings.Contains(filepath.Base(name), ".tfvars") {
		lines := strings.Split(d.Snippet.Code, "\n")
		code = strings.TrimSpace(lines[min(max(d.Range.Start.Line-d.Snippet.StartLine, 0), len(lines)-1)])
	}
	return fmt.Sprintf("%s:%d", filepath.ToSlash(name), d.Range.Start.Line), code
}
