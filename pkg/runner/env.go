package runner

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"tfapp.dev/tfapp/pkg/protocol"
	"tfapp.dev/tfapp/pkg/value"
)

const dataDirVar = "TF_DATA_DIR"

// environment is that of the engine and the hooks.
type environment map[string]string

// newEnvironment lays a Terraform's own variables over those of this process.
func newEnvironment(own map[string]value.Value) (environment, error) {
	env := environment{}
	for _, entry := range os.Environ() {
		if name, text, _ := strings.Cut(entry, "="); name != "" && !reserved(name) {
			env[name] = text
		}
	}
	for _, name := range slices.Sorted(maps.Keys(own)) {
		if reserved(name) {
			return nil, at(protocol.StageInputs, fmt.Errorf("env sets %s, which tfapp controls; remove it%s", name, instead[name]))
		}
		if own[name].Known() {
			env[name] = value.Text(own[name].Data)
		}
	}
	// Otherwise each engine call may wait for the news of a newer version.
	env["CHECKPOINT_DISABLE"] = cmp.Or(env["CHECKPOINT_DISABLE"], "1")
	// Otherwise a provider traces each call, for the engine to parse and throw away.
	env["TF_LOG_SDK"] = cmp.Or(env["TF_LOG_SDK"], "off")
	return env, nil
}

// instead holds the way on for a reserved name that has one.
var instead = map[string]string{"TF_WORKSPACE": " and set spec.workspace"}

// reserved matches what would change the engine's commands, switch its checks off, or log secrets.
var reserved = regexp.MustCompile(`^TF_(DATA_DIR|WORKSPACE|INPUT|IN_AUTOMATION|CLI_ARGS(_.*)?|LOG(_CORE|_PATH|_PROVIDER)?|` +
	`REATTACH_PROVIDERS|DISABLE_PLUGIN_TLS|SKIP_PROVIDER_VERIFY)$`).MatchString

// withoutVariables drops the entries that set the module's variables.
func withoutVariables(env map[string]value.Value) map[string]value.Value {
	env = maps.Clone(env)
	maps.DeleteFunc(env, func(name string, _ value.Value) bool { return strings.HasPrefix(name, protocol.VariablePrefix) })
	return env
}

func (e environment) with(more environment) environment {
	both := maps.Clone(e)
	maps.Copy(both, more)
	return both
}

func (e environment) list() []string {
	var entries []string
	for name, text := range e {
		entries = append(entries, name+"="+text)
	}
	return entries
}
