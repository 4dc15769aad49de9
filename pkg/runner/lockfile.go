package runner

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"tfapp.dev/tfapp/pkg/apis"
	"tfapp.dev/tfapp/pkg/providers"
	"tfapp.dev/tfapp/pkg/value"
)

const lockFileName = ".terraform.lock.hcl"

var (
	// lockOrigin starts a recorded lock file: the engine and the platform that made it, and perhaps a replay.
	lockOrigin = regexp.MustCompile(`^# tfapp: (\S+) (\S+)\n(?:# init: (.*)\n)?`)
	// aboutProviders matches the engines' ways of saying that a locked provider will not do.
	aboutProviders = regexp.MustCompile(`-upgrade|lock\s+file|(query|resolve|install) (available )?provider`)
)

// layLockFile holds the providers at the versions of a recorded lock file, and reports whether it did.
func (t *task) layLockFile(root, text string) (bool, error) {
	if t.Upgrade || exists(filepath.Join(root, lockFileName)) {
		return false, nil
	}
	if origin := lockOrigin.FindStringSubmatch(text); origin != nil {
		text = strings.TrimPrefix(text, origin[0])
		if made := apis.Engine(origin[1]); made != t.engineKind() || origin[2] != providers.Platform {
			text = providers.CarryOver(text, made, t.engineKind())
		}
	}
	if text == "" {
		return false, nil
	}
	return true, writeInModule(root, lockFileName, text)
}

// recordLockFile returns the lock file that init left, for later Tasks. r may be nil.
func (t *task) recordLockFile(root string, r *replay) string {
	text := firstReadable(filepath.Join(root, lockFileName))
	if r != nil {
		text = "# init: " + value.JSON(r) + "\n" + text
	}
	if text == "" {
		return ""
	}
	return fmt.Sprintf("# tfapp: %s %s\n%s", t.engineKind(), providers.Platform, text)
}

// replayIn is nil if a recorded lock file has none.
func replayIn(lockFile string) (r *replay) {
	if origin := lockOrigin.FindStringSubmatch(lockFile); origin == nil || value.Unmarshal([]byte(origin[3]), &r) != nil {
		return nil
	}
	return r
}

func withUpgradeHint(err error) error {
	if !aboutProviders.MatchString(err.Error()) {
		return err
	}
	return fmt.Errorf("%w\n\ntfapp holds the providers at the versions of the last apply; deploy with --upgrade to choose them anew", err)
}
