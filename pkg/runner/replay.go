package runner

import (
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"tfapp.dev/tfapp/pkg/protocol"
	"tfapp.dev/tfapp/pkg/providers"
	"tfapp.dev/tfapp/pkg/value"
)

const (
	modulesFile = "modules.json"
	// replayFormat is part of the basis, so a replay of any other format matches nothing, and init runs.
	replayFormat = 1
)

var (
	// stateProvider matches a provider's address in a state file.
	stateProvider = regexp.MustCompile(`provider\[\\"([^"\\]+)\\"\]`)
	// asksForInit matches the advice that ends each of the engines' complaints about what init left.
	asksForInit = regexp.MustCompile(`\b(terraform|tofu)\s+init\b`)
)

// replay is what an init wrote, besides the lock file and the providers. While all that it depended on is
// the same, a later Task writes this and runs no init. Only an init that talked to nothing but the
// providers' origin has one: its state is tfapp's, and its modules are in the source.
type replay struct {
	// Basis is a digest of all that the init depended on.
	Basis string `json:"basis"`
	// BackendHash is the engine's own, by which it tells that the backend is initialised.
	BackendHash uint64            `json:"backendHash"`
	Modules     []installedModule `json:"modules,omitempty"`
}

// installedModule is an entry in the engine's list of modules. Dir is from the root module.
type installedModule struct {
	Key, Source string
	Version     string `json:",omitempty"`
	Dir         string
}

// listModules reads the engine's list in dir, which may be absent.
func listModules(dir string) []installedModule {
	var listed struct{ Modules []installedModule }
	_ = json.Unmarshal([]byte(firstReadable(filepath.Join(dir, modulesFile))), &listed)
	slices.SortFunc(listed.Modules, func(a, b installedModule) int { return strings.Compare(a.Key, b.Key) })
	return listed.Modules
}

// newReplay describes the init that has just ended, or is nil if that cannot be replayed.
func (t *task) newReplay(w *workspace, installer *providers.Installer) *replay {
	r := &replay{BackendHash: w.backend.hash, Modules: listModules(t.dirs.data("modules"))}
	if r.Basis = t.basis(w, installer.Config, r.Modules, installer.Pinned()); r.Basis == "" {
		return nil
	}
	return r
}

func (t *task) mayReplay(w *workspace, config providers.Config, r *replay, pinned map[string]string) bool {
	// Only a plan can be repeated if the engine refuses the replay. The user's commands and hooks cannot.
	hooks := t.Inputs.Hooks
	if r == nil || t.Upgrade || t.replayRefused || t.Action == protocol.Run || hooks.BeforeInit+hooks.AfterInit+hooks.BeforePlan != "" {
		return false
	}
	return !slices.ContainsFunc(t.stateProviders(), func(address string) bool { return pinned[address] == "" }) &&
		r.Basis == t.basis(w, config, r.Modules, pinned)
}

// refusedReplay reports whether a plan failed for want of a real init.
func (t *task) refusedReplay(err error) bool {
	failed, ok := errors.AsType[*engineError](err)
	return ok && t.workspace != nil && t.workspace.replayed && asksForInit.MatchString(failed.text)
}

// basis is empty if the init depends on more than it can tell. It is the same under both runners.
func (t *task) basis(w *workspace, config providers.Config, children []installedModule, pinned map[string]string) string {
	program, err := os.Stat(w.engine.path)
	if err != nil || w.backend.remote() != "" || config.DevOverrides {
		return ""
	}
	dirs, local := moduleDirs(w.root, children)
	if !local {
		return ""
	}
	files := map[string]string{}
	for _, dir := range dirs {
		m := w.module
		if dir != "." {
			m = inspect(filepath.Join(w.root, dir), t.Inputs.Engine)
		}
		if len(m.early) > 0 {
			return ""
		}
		for name, text := range m.texts(filepath.Join(w.root, dir)) {
			files[dir+"/"+name] = text
		}
	}
	// The size tells one release of the engine from another without a call.
	return digest([]any{replayFormat, t.engineKind(), providers.Platform, program.Size(), pinned, files})
}

// texts reads the module's configuration files in dir.
func (m *module) texts(dir string) map[string]string {
	texts := map[string]string{}
	for _, name := range m.files {
		texts[name] = firstReadable(filepath.Join(dir, name))
	}
	return texts
}

// moduleDirs returns the directories of the root module and its children, if each call is of a local path
// that still leads there. The engine lists the target of a link, and the link may have been turned since.
func moduleDirs(root string, children []installedModule) (dirs []string, local bool) {
	byKey := map[string]string{"": "."}
	for _, child := range children { // sorted, so after its parent
		if child.Key == "" {
			continue
		}
		parent := child.Key[:max(0, strings.LastIndex(child.Key, "."))]
		called, _ := os.Stat(filepath.Join(root, byKey[parent], child.Source))
		listed, _ := os.Stat(filepath.Join(root, child.Dir))
		if !strings.HasPrefix(child.Source, "./") && !strings.HasPrefix(child.Source, "../") || !os.SameFile(called, listed) {
			return nil, false
		}
		byKey[child.Key] = child.Dir
	}
	return value.Union(slices.Collect(maps.Values(byKey))), true
}

// lay writes the engine's files.
func (r *replay) lay(dirs layout) error {
	type object = map[string]any
	backend := object{"type": localBackend, "config": dirs.localBackend(), "hash": r.BackendHash}
	err := writePrivate(dirs.data("terraform.tfstate"), value.JSON(object{"version": 3, "backend": backend}))
	if len(r.Modules) == 0 {
		return err
	}
	return errors.Join(err, writePrivate(dirs.data("modules", modulesFile), value.JSON(object{"Modules": r.Modules})))
}

// stateProviders returns the addresses of the providers to install for the state that tfapp keeps.
func (t *task) stateProviders() (addresses []string) {
	for _, match := range stateProvider.FindAllStringSubmatch(t.startState, -1) {
		if !strings.HasPrefix(match[1], "terraform.io/builtin/") {
			addresses = append(addresses, match[1])
		}
	}
	return value.Union(addresses)
}
