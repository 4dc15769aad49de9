package runner

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/hashicorp/terraform-config-inspect/tfconfig"

	"tfapp.dev/tfapp/pkg/protocol"
	"tfapp.dev/tfapp/pkg/providers"
)

// init installs the modules and the providers, and sets up the backend.
func (t *task) init(ctx context.Context, w *workspace) error {
	options, err := t.configureBackend(w)
	if err != nil {
		return err
	}
	w.ownLockFile = firstReadable(filepath.Join(w.root, lockFileName))
	installer, err := t.installer(w)
	if err != nil {
		return err
	}
	recorded := t.LockFile
	if recorded == "" {
		recorded = t.bakedInit(w, installer.Config)
	}
	held, err := t.layLockFile(w.root, recorded)
	if err != nil {
		return err
	}
	if err := t.install(ctx, w, installer, replayIn(recorded), options); err != nil {
		if held && t.LockFile != "" {
			return withUpgradeHint(err)
		}
		return err
	}
	if err := w.backend.verify(t.dirs); err != nil {
		return err
	}
	w.lockFile = t.recordLockFile(w.root, t.newReplay(w, installer))
	return t.selectWorkspace(ctx, w)
}

// install takes the cheapest way that will do: no engine, no network, or the engine's usual init.
func (t *task) install(ctx context.Context, w *workspace, installer *providers.Installer, r *replay, options []string) error {
	complete := installer.Link()
	if complete && t.mayReplay(w, installer.Config, r, installer.Pinned()) {
		w.replayed = true
		return r.lay(t.dirs)
	}
	run := func(env map[string]string, args ...string) error {
		e := *w.engine
		e.env = e.env.with(env)
		return e.run(ctx, nil, slices.Concat([]string{"init", "-no-color"}, options, args)...)
	}
	if complete && len(installer.Pinned()) > 0 || installer.HasBaked() {
		// This fails where the module needs a provider besides those.
		if err := installer.Offline(run); err == nil || !aboutProviders.MatchString(err.Error()) {
			return err
		}
	}
	return installer.Online(ctx, func() (providers.Requirements, error) { return t.requirements(ctx, w, installer.Config) }, run)
}

func (t *task) installer(w *workspace) (*providers.Installer, error) {
	installer := &providers.Installer{
		Config: providers.ReadConfig(t.engineKind(), w.root, t.env), Baked: protocol.BakedProviders,
		LockFile: filepath.Join(w.root, lockFileName), Target: t.dirs.data("providers"), Private: t.dirs.run("plugins"),
		Log: t.log.print,
	}
	dir := cmp.Or(t.env[protocol.ProviderCacheVar], installer.Config.PluginCache)
	var err error
	switch {
	case dir == "" && t.link.Job == "":
		dir, err = os.UserCacheDir()
		installer.Cache = filepath.Join(dir, "tfapp", "providers")
	case dir != "" && dir != "off":
		installer.Cache, err = filepath.Abs(dir)
	}
	return installer, err
}

// requirements finds the providers that init will look for. One that it misses is only downloaded once more.
func (t *task) requirements(ctx context.Context, w *workspace, config providers.Config) (providers.Requirements, error) {
	required := providers.Requirements{}
	for _, address := range t.stateProviders() {
		required[address] = nil
	}
	read := func(dir string) *tfconfig.Module {
		m := tfconfig.NewModule(dir)
		for _, name := range configFiles(dir, t.Inputs.Engine) {
			file, _ := parseFile(dir, name)
			_ = tfconfig.LoadModuleFromFile(file, m) // the engine words mistakes better
		}
		names := map[string]bool{}
		for _, resources := range []map[string]*tfconfig.Resource{m.ManagedResources, m.DataResources} {
			for _, resource := range resources {
				names[resource.Provider.Name] = true
			}
		}
		for name := range m.RequiredProviders {
			names[name] = true
		}
		for name := range names {
			declared := cmp.Or(m.RequiredProviders[name], &tfconfig.ProviderRequirement{})
			if address := config.Address(cmp.Or(declared.Source, name)); name != "terraform" {
				required[address] = append(required[address], declared.VersionConstraints...)
			}
		}
		return m
	}
	if len(read(w.root).ModuleCalls) == 0 {
		return required, nil
	}
	// Init then finds the modules in place, so nobody waits for their download.
	if err := w.engine.run(ctx, nil, "get", "-no-color"); err != nil {
		return nil, err
	}
	for _, child := range listModules(t.dirs.data("modules")) {
		read(filepath.Join(w.root, child.Dir))
	}
	return required, nil
}
