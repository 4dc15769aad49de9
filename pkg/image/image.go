// Package image builds runner images with no Docker: a base, engines, providers and tfapp's runner.
// The same input gives the same digest.
package image

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"tfapp.dev/tfapp/pkg/apis"
	"tfapp.dev/tfapp/pkg/protocol"
	"tfapp.dev/tfapp/pkg/terraform"
)

// engineDir comes before /bin on the usual PATH, so an engine there hides the base's own.
const engineDir = "/usr/local/bin"

// Contents is what goes into the image for one architecture.
type Contents struct {
	Architecture string
	// Base is a registry reference, or the path of a tar file as `docker save` writes it.
	Base string
	// Engines has the path of each engine to add to the base.
	Engines map[apis.Engine]string
	// Baked stands for the image's root, and has its providers and inits. It may be absent.
	Baked string
}

// An Image is a base with tfapp's layers on it. Those are files, which must outlive it.
type Image struct {
	v1.Image
	contents Contents
	scratch  string
}

// Start finds the base and adds the engines. It comes before the slow search for providers, so that a
// mistake shows at once. The layers are kept in scratch.
func Start(ctx context.Context, contents Contents, scratch string) (*Image, error) {
	if _, err := terraform.PayloadFor(contents.Architecture); err != nil {
		return nil, err
	}
	engines := layer{}
	for engine, file := range contents.Engines {
		if err := terraform.CheckExecutable(file, contents.Architecture); err != nil {
			return nil, err
		}
		engines[engineDir+"/"+engine.Binary()] = entry{disk: file, executable: true}
	}
	base, err := openBase(ctx, contents.Base, contents.Architecture)
	if err != nil {
		return nil, fmt.Errorf("the base %s: %w", contents.Base, err)
	}
	image := &Image{Image: base, contents: contents, scratch: scratch}
	return image, image.add("engines", engines)
}

// Finish adds the providers, the inits and the runner. Each has its own layer, as they change apart.
func (i *Image) Finish() error {
	for _, dir := range []string{protocol.BakedProviders, protocol.BakedInits} {
		files, err := layerOf(filepath.Join(i.contents.Baked, dir), dir)
		if err == nil {
			err = i.add(path.Base(dir), files)
		}
		if err != nil {
			return err
		}
	}
	payload, err := terraform.PayloadFor(i.contents.Architecture)
	if err != nil {
		return err
	}
	files, err := payload.Files()
	if err != nil {
		return err
	}
	runner := layer{}
	for name, data := range files {
		runner[protocol.BakedRunners+"/"+payload.Build+"/"+name] = entry{data: data, executable: true}
	}
	return i.add("runner", runner)
}

func (i *Image) add(what string, files layer) error {
	if len(files) == 0 {
		return nil
	}
	mediaType := types.DockerLayer
	if manifest, err := i.MediaType(); err != nil {
		return err
	} else if manifest == types.OCIManifestSchema1 {
		mediaType = types.OCILayer
	}
	packed, err := files.pack(filepath.Join(i.scratch, what+"-"+i.contents.Architecture+".tar.gz"), mediaType)
	if err != nil {
		return fmt.Errorf("packing the %s: %w", what, err)
	}
	i.Image, err = mutate.Append(i.Image, mutate.Addendum{Layer: packed, History: v1.History{CreatedBy: "tfapp image: " + what}})
	return err
}

// DefaultBase is the official image that has the engines that some Terraforms need, but for those given.
func DefaultBase(needed []protocol.Inputs, given map[apis.Engine]string) (string, error) {
	var missing, all []string
	for _, inputs := range needed {
		official := terraform.OfficialImage(inputs.Engine, inputs.EngineVersion)
		if all = append(all, official); given[cmp.Or(inputs.Engine, apis.EngineTerraform)] == "" {
			missing = append(missing, official)
		}
	}
	slices.Sort(missing)
	if missing = slices.Compact(missing); len(missing) > 1 {
		return "", fmt.Errorf("the Terraforms need %s, and an image has one base; name it with --base, or add an engine with --engine",
			strings.Join(missing, " and "))
	}
	return slices.Concat(missing, all, []string{terraform.OfficialImage("", "")})[0], nil
}

// IsFile reports whether a base names a tar file and not a reference.
func IsFile(base string) bool {
	info, err := os.Stat(base)
	return err == nil && !info.IsDir() || strings.HasSuffix(base, ".tar")
}
