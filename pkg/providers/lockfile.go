package providers

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/gohcl"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"tfapp.dev/tfapp/pkg/apis"
)

const (
	// contentScheme starts a checksum of a package's files, and archiveScheme one of its zip archive.
	contentScheme = "h1:"
	archiveScheme = "zh:"
)

// pin is a lock file's entry.
type pin struct {
	Address string   `hcl:"address,label"`
	Version string   `hcl:"version"`
	Hashes  []string `hcl:"hashes,optional"`
	Rest    hcl.Body `hcl:",remain"`
}

func (p pin) release() release { return release{p.Address, p.Version} }

func (p pin) has(hash string) bool { return slices.Contains(p.Hashes, hash) }

func (p pin) hashes(scheme string) []string {
	return slices.DeleteFunc(slices.Clone(p.Hashes), func(hash string) bool { return !strings.HasPrefix(hash, scheme) })
}

// Pinned returns the version that a lock file holds for each address.
func Pinned(lockFile string) map[string]string {
	pinned := map[string]string{}
	for address, p := range parsePins([]byte(lockFile)) {
		pinned[address] = p.Version
	}
	return pinned
}

func readPins(path string) map[string]pin {
	text, _ := os.ReadFile(path)
	return parsePins(text)
}

// parsePins returns a lock file's entries by address. A faulty file has none, and the engine explains it.
func parsePins(text []byte) map[string]pin {
	var lock struct {
		Pins []pin    `hcl:"provider,block"`
		Rest hcl.Body `hcl:",remain"`
	}
	file, problems := hclsyntax.ParseConfig(text, "", hcl.InitialPos)
	if problems.HasErrors() || gohcl.DecodeBody(file.Body, nil, &lock).HasErrors() {
		return nil
	}
	pins := map[string]pin{}
	for _, p := range lock.Pins {
		if strings.Count(p.Address, "/") != 2 || !filepath.IsLocal(p.Address) || filepath.Base(p.Version) != p.Version || !filepath.IsLocal(p.Version) {
			return nil // these become paths
		}
		pins[p.Address] = p
	}
	return pins
}

// admit adds a package's checksum to its entry in a lock file, as the engine does after a download.
func admit(path string, p pin, hash string) error {
	if hash == "" || p.has(hash) {
		return nil
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	file, problems := hclwrite.ParseConfig(text, path, hcl.InitialPos)
	if problems.HasErrors() {
		return problems
	}
	// A line each and sorted, so that the file is the same as after a download.
	newline := &hclwrite.Token{Type: hclsyntax.TokenNewline, Bytes: []byte("\n")}
	list := hclwrite.Tokens{{Type: hclsyntax.TokenOBrack, Bytes: []byte("[")}, newline}
	for _, each := range slices.Sorted(slices.Values(append(slices.Clip(p.Hashes), hash))) {
		list = append(append(list, hclwrite.TokensForValue(cty.StringVal(each))...), &hclwrite.Token{Type: hclsyntax.TokenComma, Bytes: []byte(",")}, newline)
	}
	list = append(list, &hclwrite.Token{Type: hclsyntax.TokenCBrack, Bytes: []byte("]")})
	entry := file.Body().FirstMatchingBlock("provider", []string{p.Address}).Body()
	if !bytes.Contains(entry.BuildTokens(nil).Bytes(), newline.Bytes) { // a block on one line takes only one argument
		entry.RemoveAttribute("version")
		entry.AppendNewline()
		entry.SetAttributeValue("version", cty.StringVal(p.Version))
	}
	entry.SetAttributeRaw("hashes", list)
	return replaceFile(path, file.Bytes())
}

// CarryOver fits a lock file to another engine or platform. The versions hold. The checksums go, as the
// builds differ. Providers move to the new engine's registry, unless the file has some from there already.
func CarryOver(lockFile string, from, to apis.Engine) string {
	file, problems := hclwrite.ParseConfig([]byte(lockFile), "", hcl.InitialPos)
	if problems.HasErrors() {
		return lockFile // the engine explains it
	}
	entries := slices.DeleteFunc(file.Body().Blocks(), func(block *hclwrite.Block) bool { return len(block.Labels()) != 1 })
	mixed := slices.ContainsFunc(entries, func(entry *hclwrite.Block) bool { return strings.HasPrefix(entry.Labels()[0], registries[to]+"/") })
	for _, entry := range entries {
		entry.Body().RemoveAttribute("hashes")
		if name, own := strings.CutPrefix(entry.Labels()[0], registries[from]+"/"); own && !mixed {
			entry.SetLabels([]string{registries[to] + "/" + name})
		}
	}
	return string(file.Bytes())
}

// replaceFile writes a file whole or not at all, and never through a link. It allows one writer at a time.
func replaceFile(path string, content []byte) error {
	draft := path + ".new"
	if err := os.RemoveAll(draft); err != nil {
		return err
	}
	if err := os.WriteFile(draft, content, 0o666); err != nil {
		return err
	}
	return os.Rename(draft, path)
}
