package providers

import (
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/gofrs/flock"
)

// Installer surrounds the init of one root module. Its paths are absolute.
type Installer struct {
	Config Config
	// Baked holds a runner image's providers, if it exists. Cache is the shared cache, or empty for none.
	Baked, Cache string
	// LockFile is the module's. Target is where the engine looks for its installed providers.
	LockFile, Target string
	// Private is the plugin cache that this init has to itself. It must last as long as Target.
	Private string
	Log     func(line string)
}

// Init runs the engine's init, with more variables and arguments.
type Init func(env map[string]string, args ...string) error

// Requirements holds the version constraints for each provider's address.
type Requirements map[string][]string

// Link installs the pinned providers that are at hand, with no engine, no network and no lock. It reports
// whether none is missing. Each engine command verifies them against the lock file before it runs one.
func (i *Installer) Link() (complete bool) {
	complete = true
	for _, p := range readPins(i.LockFile) {
		// Where links are not allowed, as on Windows, the engine installs the provider itself.
		if found, ok := i.find(p); !ok || found.link(i.Target) != nil || admit(i.LockFile, p, found.hash) != nil {
			complete = false
		}
	}
	return complete
}

// Pinned returns the version that the lock file now holds for each address.
func (i *Installer) Pinned() map[string]string {
	text, _ := os.ReadFile(i.LockFile)
	return Pinned(string(text))
}

// HasBaked reports whether the runner's image holds providers.
func (i *Installer) HasBaked() bool { return isDir(i.Baked) }

// Offline runs init with only the linked and the baked providers to choose from.
func (i *Installer) Offline(init Init) error {
	if err := errors.Join(os.MkdirAll(i.Target, 0o700), os.MkdirAll(i.Private, 0o700)); err != nil {
		return err
	}
	args := []string{"-plugin-dir=" + i.Target}
	if i.HasBaked() {
		args = append(args, "-plugin-dir="+i.Baked)
	}
	return init(i.env(), args...)
}

// Online runs init with the user's installation methods, so the engine chooses the versions as ever. It
// downloads only what the cache lacks, and no other init downloads that at the same time.
func (i *Installer) Online(ctx context.Context, require func() (Requirements, error), init Init) error {
	t := &turn{cache: cache(i.Cache), locks: map[string]*flock.Flock{}}
	defer t.end()
	pins, required, caching := readPins(i.LockFile), Requirements{}, i.Cache != "" && i.Config.downloads()
	if caching {
		var err error
		if required, err = require(); err != nil {
			return err
		}
		if err := t.await(ctx, i.questions(pins, required), i.Log); ctx.Err() != nil && err != nil {
			return err
		} else if err != nil {
			i.warn(err)
			caching = false
		}
	}
	lockFile, _ := os.ReadFile(i.LockFile)
	intact, err := i.attempt(pins, required, false, init)
	if err == nil && !intact {
		i.Log("A provider in the cache is corrupt, and is downloaded again.")
		if err = replaceFile(i.LockFile, lockFile); err == nil {
			_, err = i.attempt(pins, required, true, init)
		}
	}
	if err == nil && caching {
		i.warn(errors.Join(i.keep(t, pins), t.announce()))
	}
	return err
}

// find returns the package for a lock file's entry.
func (i *Installer) find(p pin) (unpacked, bool) {
	mirror, _ := i.Config.mirror(p.release())
	for _, root := range []string{i.Baked, mirror} {
		if found := (unpacked{release: p.release(), dir: p.release().in(root)}); root != "" && isDir(found.dir) {
			// Nothing here could be mended, so reading it is left to the engine.
			switch r := receiptOf(found.dir); {
			case len(p.Hashes) == 0 && r.Hash == "":
				found.hash = checksum(found.dir)
			case len(p.Hashes) == 0 || r.satisfies(p):
				found.hash = r.Hash
			case r.Hash != "" || len(p.hashes(contentScheme)) == 0:
				continue
			}
			return found, true
		}
	}
	if origin := i.origin(p.release()); origin != "" {
		return cache(i.Cache).find(p, origin)
	}
	return unpacked{}, false
}

// origin is empty for a release that is no business of the cache's, because nothing would download it.
func (i *Installer) origin(r release) string {
	if _, mirrored := i.Config.mirror(r); mirrored {
		return ""
	}
	return i.Config.origin(r.address)
}

func (i *Installer) questions(pins map[string]pin, required Requirements) (questions []question) {
	wanted := slices.Concat(slices.Collect(maps.Keys(pins)), slices.Collect(maps.Keys(required)))
	for _, address := range slices.Compact(slices.Sorted(slices.Values(wanted))) {
		origin, cached := i.Config.origin(address), func() bool { return false } // only the origin knows the newest version
		terms := slices.Compact(slices.Sorted(slices.Values(required[address])))
		if p, pinned := pins[address]; pinned {
			origin, cached = i.origin(p.release()), func() bool { _, ok := i.find(p); return ok }
			terms = append([]string{"pinned", p.Version}, p.Hashes...)
		}
		if origin != "" {
			questions = append(questions, question{address, digest(address, Platform, origin, strings.Join(terms, "\n")), cached})
		}
	}
	return questions
}

// attempt offers the engine what is at hand and runs init, which runs no provider. It reports whether the
// packages that the engine took have the checksums that they were cached with.
func (i *Installer) attempt(pins map[string]pin, required Requirements, verify bool, init Init) (intact bool, err error) {
	if err := errors.Join(os.RemoveAll(i.Target), os.RemoveAll(i.Private), os.MkdirAll(i.Private, 0o700)); err != nil {
		return false, err
	}
	var offered []unpacked
	for _, u := range i.offers(pins, required, verify) {
		if u.link(i.Private) != nil {
			continue // an earlier offer has the place, or links are not allowed
		}
		offered = append(offered, u)
		if p, pinned := pins[u.address]; pinned {
			if err := admit(i.LockFile, p, u.hash); err != nil {
				return false, err
			}
		}
	}
	if err := init(i.env()); err != nil {
		return false, err
	}
	chosen := readPins(i.LockFile)
	return !slices.ContainsFunc(offered, func(u unpacked) bool {
		p := chosen[u.address]
		return p.Version == u.version && u.hash != "" && !p.has(u.hash)
	}), nil
}

func (i *Installer) offers(pins map[string]pin, required Requirements, verify bool) (offers []unpacked) {
	for _, p := range pins {
		// A package that does not match would fail the init, where a download may do.
		if found, ok := i.find(p); ok && (found.hash != "" || p.has(checksum(found.dir))) {
			offers = append(offers, found)
		}
	}
	for _, address := range addresses(i.Baked) {
		if _, pinned := pins[address]; !pinned {
			for _, r := range versions(i.Baked, address) {
				offers = append(offers, unpacked{release: r, dir: r.in(i.Baked)})
			}
		}
	}
	for address := range required {
		if _, pinned := pins[address]; !pinned {
			choices := cache(i.Cache).choices(address, i.Config.origin(address), verify)
			offers = append(offers, slices.DeleteFunc(choices, func(u unpacked) bool { return i.origin(u.release) == "" })...)
		}
	}
	return offers
}

// env makes the engine take an offer even with no checksum in the lock file. It then records only this
// platform's, and tfapp carries no checksum to another platform anyway.
func (i *Installer) env() map[string]string {
	return map[string]string{pluginCacheVar: i.Private, "TF_PLUGIN_CACHE_MAY_BREAK_DEPENDENCY_LOCK_FILE": "1"}
}

// keep adds to the cache what the engine has downloaded.
func (i *Installer) keep(t *turn, before map[string]pin) error {
	var errs []error
	for address, p := range readPins(i.LockFile) {
		dir, origin := p.release().in(i.Private), i.origin(p.release())
		if info, err := os.Lstat(dir); err != nil || !info.IsDir() || origin == "" {
			continue
		}
		// Waiting now could deadlock, and whoever has the lock is most likely adding the same.
		held, err := t.hold(address)
		if held {
			err = t.cache.add(dir, origin, before[address], p)
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// warn reports a fault of the cache, which costs downloads and fails no run.
func (i *Installer) warn(err error) {
	if err != nil {
		i.Log("Warning: cannot add to the provider cache " + i.Cache + ": " + err.Error())
	}
}
