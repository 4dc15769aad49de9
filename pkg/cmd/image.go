package cmd

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"tfapp.dev/tfapp/pkg/apis"
	"tfapp.dev/tfapp/pkg/deploy"
	"tfapp.dev/tfapp/pkg/image"
	"tfapp.dev/tfapp/pkg/protocol"
	"tfapp.dev/tfapp/pkg/runner"
	"tfapp.dev/tfapp/pkg/terraform"
)

// imageFlags say what goes into a runner image, and where that goes.
type imageFlags struct {
	files              fileFlags
	base, out          string
	push               bool
	engines, platforms []string
}

func (c *cli) imageCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "image NAME (--push | --out FILE) [-f PATH]",
		Short: "Build a runner image, with no Docker",
		Long: `Build a runner image from a base, this build of tfapp and the providers of the
Terraforms in -f. Its Jobs start at once and download none of those providers.

Finding the providers runs each Terraform's engine, which must be on PATH. No
cluster is needed. Registries get the login in the Docker config.`,
		Example: `  tfapp image registry.example.com/shop-runner:1 -f shop/ --push
  tfapp deploy -a shop -f shop/ --runner-image registry.example.com/shop-runner:1

  # With no registry
  tfapp image shop-runner:1 -f shop/ --base base.tar --engine ./tofu --out runner.tar`,
		Args: takes("NAME"),
	}
	var f imageFlags
	flags := command.Flags()
	f.files.add(flags)
	flags.BoolVar(&f.push, "push", false, "send the image to NAME's registry")
	flags.StringVar(&f.out, "out", "", "write the image to a tar `FILE`, as docker save does")
	flags.StringVar(&f.base, "base", "", "the `IMAGE` or tar file to build on (default the engine's official image)")
	flags.StringArrayVar(&f.engines, "engine", nil, "add the Linux binary at `PATH`, named terraform* or tofu* (repeats)")
	flags.StringSliceVar(&f.platforms, "platform", nil,
		"build for `linux/ARCH` (repeats; default all that have a runner, or this machine's where a file is read or written)")
	addFormatFlag(flags, &c.ui.Format)

	command.RunE = func(command *cobra.Command, args []string) error {
		tag, err := image.ParseTag(args[0])
		if err != nil {
			return usagef("%q is no name for an image; want one like registry.example.com/runner:1", args[0])
		}
		if f.push == (f.out != "") {
			return usagef("pass either --push or --out FILE")
		}
		if f.out != "" && (isDir(f.out) || !isDir(filepath.Dir(f.out))) {
			return usagef("--out %s: want a file in a directory that exists", f.out)
		}
		scratch, err := os.MkdirTemp("", "tfapp-image-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(scratch)
		images, err := c.buildImages(command.Context(), &f, scratch)
		if err != nil {
			return err
		}
		var digest string
		if f.push {
			digest, err = image.Push(command.Context(), tag, images)
		} else {
			digest, err = images[0].Save(tag, f.out)
		}
		if err == nil {
			c.ui.Image(args[0] + "@" + digest)
		}
		return err
	}
	return command
}

func (c *cli) buildImages(ctx context.Context, f *imageFlags, scratch string) (images []*image.Image, err error) {
	engines, err := f.engineFiles()
	if err != nil {
		return nil, err
	}
	architectures, err := f.architectures()
	if err != nil {
		return nil, err
	}
	modules, err := c.modulesOf(ctx, &f.files)
	if err != nil {
		return nil, err
	}
	base := f.base
	if base == "" {
		var needed []protocol.Inputs
		for _, module := range modules {
			needed = append(needed, module.Inputs)
		}
		if base, err = image.DefaultBase(needed, engines); err != nil {
			return nil, err
		}
	}
	roots := map[string]string{}
	for _, architecture := range architectures {
		roots[architecture] = filepath.Join(scratch, architecture)
		started, err := image.Start(ctx, image.Contents{Architecture: architecture, Base: base, Engines: engines, Baked: roots[architecture]}, scratch)
		if err != nil {
			return nil, err
		}
		images = append(images, started)
	}
	if err := c.bake(ctx, modules, filepath.Join(scratch, "work"), roots); err != nil {
		return nil, err
	}
	for _, started := range images {
		if err := cmp.Or(context.Cause(ctx), started.Finish()); err != nil {
			return nil, err
		}
	}
	return images, nil
}

// modulesOf returns the Terraforms whose source the files tell, and warns of what they do not.
func (c *cli) modulesOf(ctx context.Context, flags *fileFlags) ([]deploy.Module, error) {
	files, err := flags.resolve(c)
	if err != nil || len(files.Sources) == 0 {
		return nil, err
	}
	modules, err := deploy.Modules(ctx, files)
	if err != nil {
		return nil, err
	}
	if len(modules) == 0 {
		return nil, fmt.Errorf("%s holds no Terraform; leave out -f for an image with no providers", strings.Join(files.Sources, ", "))
	}
	for _, module := range modules {
		for _, gap := range module.Gaps {
			c.warn(fmt.Sprintf("%s: the image may lack providers of %s: %s", module.Origin, module.Key(), gap))
		}
	}
	return slices.DeleteFunc(modules, func(module deploy.Module) bool { return module.Inputs.Files == nil }), nil
}

func (c *cli) bake(ctx context.Context, modules []deploy.Module, scratch string, roots map[string]string) error {
	baker := runner.NewBaker(ctx, scratch, roots)
	defer baker.Close()
	for _, module := range modules {
		added, err := baker.Bake(ctx, module.Inputs)
		if err != nil {
			return module.ErrorAt([]string{"spec"}, fmt.Errorf("finding its providers: %w", err))
		}
		for _, name := range slices.Sorted(slices.Values(added)) {
			c.ui.Notice("Adding %s", name)
		}
	}
	return nil
}

func (f *imageFlags) engineFiles() (map[apis.Engine]string, error) {
	files, engines := map[apis.Engine]string{}, []apis.Engine{apis.EngineTerraform, apis.EngineOpenTofu}
	for _, path := range f.engines {
		found := slices.IndexFunc(engines, func(engine apis.Engine) bool { return strings.HasPrefix(filepath.Base(path), engine.Binary()) })
		if found < 0 || files[engines[found]] != "" {
			return nil, usagef("--engine %s: want at most one file named terraform*, and one named tofu*", path)
		}
		files[engines[found]] = path
	}
	return files, nil
}

// architectures defaults to all that a pod may land on. A file is for one only.
func (f *imageFlags) architectures() ([]string, error) {
	var architectures []string
	for _, platform := range f.platforms {
		architecture, linux := strings.CutPrefix(platform, "linux/")
		if !linux {
			return nil, usagef("--platform %s: want linux/amd64 or linux/arm64", platform)
		}
		architectures = append(architectures, architecture)
	}
	architectures = slices.Compact(slices.Sorted(slices.Values(architectures)))
	switch single := f.out != "" || len(f.engines) > 0 || image.IsFile(f.base); {
	case single && len(architectures) > 1:
		return nil, usagef("--out, --engine and a base in a file are each for one platform; pass one --platform")
	case len(architectures) > 0:
		return architectures, nil
	case single:
		return []string{runtime.GOARCH}, nil
	}
	payloads, err := terraform.Payloads()
	return slices.Sorted(maps.Keys(payloads)), err
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
