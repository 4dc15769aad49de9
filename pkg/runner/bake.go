package runner

import (
	"archive/zip"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"tfapp.dev/tfapp/pkg/apis"
	"tfapp.dev/tfapp/pkg/protocol"
	"tfapp.dev/tfapp/pkg/providers"
)

// Baker gathers the providers of modules for an image. It initialises each as a run would, so the engine
// finds the nested modules and chooses the versions.
type Baker struct {
	runner *runner
	roots  map[string]string
}

// NewBaker returns a Baker that works in scratch, and fills a directory that stands for the image's root
// for each Linux architecture. It must be closed.
func NewBaker(ctx context.Context, scratch string, roots map[string]string) *Baker {
	r := &runner{dirs: layout(scratch), mask: &mask{}}
	r.log = &logger{out: io.Discard, mask: r.mask}
	r.reports = startReporter(ctx, func(context.Context, protocol.Report) error { return nil }, r.log)
	return &Baker{runner: r, roots: roots}
}

// Close ends the Baker's work in the background.
func (b *Baker) Close() { b.runner.reports.close() }

// Bake adds the providers of one module, and names the new ones as HOST/NAMESPACE/TYPE/VERSION/OS_ARCH.
func (b *Baker) Bake(ctx context.Context, inputs protocol.Inputs) (added []string, err error) {
	inputs.Backend = &apis.Backend{Type: localBackend} // the module's own is not to be reached
	inputs.EngineVersion = ""                          // that is asked of the image, not of this machine
	t := &task{runner: b.runner, Task: protocol.Task{Inputs: inputs}}
	t.workFrom(nil)
	if err := t.initialise(ctx); err != nil {
		return nil, err
	}
	installed := t.dirs.data("providers")
	packages, _ := fs.Glob(os.DirFS(installed), "*/*/*/*/"+providers.Platform) // the pattern is valid
	for architecture, root := range b.roots {
		target, dir, mirror := "linux_"+architecture, filepath.Join(root, protocol.BakedProviders), ""
		if target == providers.Platform {
			if err := t.bakeInit(root); err != nil {
				return nil, err
			}
		}
		for _, own := range packages {
			name := strings.TrimSuffix(own, providers.Platform) + target
			baked, source := filepath.Join(dir, name), filepath.Join(installed, own)
			fresh := !exists(baked)
			switch {
			case !fresh:
			case target == providers.Platform:
				err = os.CopyFS(baked, os.DirFS(source))
			default:
				// Only this command fetches for another platform. It takes the versions that init has locked.
				if mirror == "" {
					mirror = t.dirs.run("mirror")
					err = t.workspace.engine.run(ctx, nil, "providers", "mirror", "-no-color", "-platform="+target, mirror)
				}
				if err == nil {
					err = unpack(mirror, name, dir)
				}
			}
			if err == nil && target == providers.Platform {
				err = providers.VouchLocked(baked, source, path.Dir(path.Dir(own)), t.workspace.ownLockFile)
			}
			if err != nil {
				return nil, err
			}
			if fresh {
				added = append(added, name)
			}
		}
	}
	return added, nil
}

// bakeInit keeps the lock file if it has a replay. The checksums go, as they differ with what was cached.
func (t *task) bakeInit(root string) error {
	w := t.workspace
	if replayIn(w.lockFile) == nil {
		return nil
	}
	return writePrivate(filepath.Join(root, t.bakedInitPath(w)), providers.CarryOver(w.lockFile, t.engineKind(), t.engineKind()))
}

// bakedInit returns the lock file that the image has for this module, if its init can be replayed here.
func (t *task) bakedInit(w *workspace, config providers.Config) string {
	lockFile := firstReadable(t.bakedInitPath(w))
	if !t.mayReplay(w, config, replayIn(lockFile), providers.Pinned(lockFile)) {
		return ""
	}
	return lockFile
}

func (t *task) bakedInitPath(w *workspace) string {
	return path.Join(protocol.BakedInits, digest([]any{t.engineKind(), w.source, w.module.texts(w.root)}))
}

// unpack takes a package from a mirror's packed layout to the unpacked one in dir.
func unpack(mirror, name, dir string) error {
	parts := strings.Split(name, "/")
	archive := filepath.Join(mirror, filepath.Join(parts[:3]...), "terraform-provider-"+strings.Join(parts[2:], "_")+".zip")
	packed, err := zip.OpenReader(archive)
	if err != nil {
		return err
	}
	return errors.Join(os.CopyFS(filepath.Join(dir, name), packed), packed.Close(), providers.VouchUnpacked(filepath.Join(dir, name), archive))
}
