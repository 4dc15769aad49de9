// Bench times tfapp beside its peers on a real cluster, and prints the figures and the verdict on
// each target as Markdown. Start it with hack/bench.sh; docs/performance.md has the method.
package main

import (
	"context"
	"crypto/rand"
	"errors"
	"flag"
	"fmt"
	"math"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"time"
)

// settings are what the command line and the environment say.
type settings struct {
	workloads, tools *regexp.Regexp
	runs             int
	scale            float64
	settle           time.Duration
	tfapp, kapp      string
	keep             bool
	// id is in the name or the labels of all that this run puts into the cluster.
	id string
}

// size scales a workload's full size.
func (s settings) size(full int) int { return max(1, int(math.Round(float64(full)*s.scale))) }

func main() {
	s := settings{workloads: regexp.MustCompile(""), tools: regexp.MustCompile(""), id: "bench-" + strings.ToLower(rand.Text()[:5])}
	flag.TextVar(s.workloads, "run", s.workloads, "only the workloads whose name matches this `regexp`")
	flag.TextVar(s.tools, "tools", s.tools, "only the tools whose name matches this `regexp`")
	flag.IntVar(&s.runs, "runs", 0, "runs of each tool, in place of each workload's own number")
	flag.Float64Var(&s.scale, "scale", 1, "multiply the numbers of objects, chains and resources by this")
	flag.DurationVar(&s.settle, "settle", 5*time.Second, "the longest wait for an idle machine before each timing")
	flag.StringVar(&s.tfapp, "tfapp", "", "the `binary` to time, in place of a build of this checkout")
	flag.BoolVar(&s.keep, "keep", false, "keep the directory with every command's files and output")
	list := flag.Bool("list", false, "print the workloads with their commands, and run nothing")
	flag.Parse()
	s.kapp = os.Getenv("KAPP")
	if flag.NArg() > 0 || s.runs < 0 || s.scale <= 0 {
		flag.Usage()
		os.Exit(2)
	}
	if *list {
		printCommands(os.Stdout, selected(s))
		return
	}
	if err := benchmark(s); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func benchmark(s settings) (err error) {
	workloads := selected(s)
	if len(workloads) == 0 {
		return errors.New("-run and -tools match nothing; -list prints the names")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	// Short, since providers open sockets below it.
	dir, err := os.MkdirTemp("", "bench")
	if err != nil {
		return err
	}
	if s.keep {
		say("keeping %s", dir)
	} else {
		defer os.RemoveAll(dir)
	}
	if err := install(ctx, s, filepath.Join(dir, "bin")); err != nil {
		return err
	}
	c, err := connect(s.id)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, c.close(context.WithoutCancel(ctx))) }()
	if err := c.prepare(ctx); err != nil {
		return err
	}

	printHeading(ctx, os.Stdout, s)
	var all []*results
	failures := 0
	for _, w := range workloads {
		r, err := w.run(ctx, s, c, dir)
		if err != nil {
			return fmt.Errorf("%s: %w", w.name, err)
		}
		printResults(os.Stdout, r)
		all, failures = append(all, r), failures+len(r.failures)
	}
	printVerdicts(os.Stdout, all)
	if failures > 0 {
		return fmt.Errorf("%d steps failed or left a wrong result", failures)
	}
	return nil
}

// install puts tfapp and kapp on PATH under those names.
func install(ctx context.Context, s settings, bin string) error {
	if err := os.Mkdir(bin, 0o755); err != nil {
		return err
	}
	for name, binary := range map[string]string{"tfapp": s.tfapp, "kapp": s.kapp} {
		if binary == "" {
			continue
		}
		path, err := exec.LookPath(binary)
		if err == nil {
			path, err = filepath.Abs(path)
		}
		if err == nil {
			err = os.Symlink(path, filepath.Join(bin, name))
		}
		if err != nil {
			return fmt.Errorf("the binary of %s: %w", name, err)
		}
	}
	if s.tfapp == "" {
		say("building tfapp")
		if err := unpackRelease(ctx, bin); err != nil {
			return err
		}
	}
	return os.Setenv("PATH", bin+string(os.PathListSeparator)+os.Getenv("PATH"))
}

// unpackRelease builds tfapp as it is released, since its runner's size is part of a Job's start-up time.
func unpackRelease(ctx context.Context, bin string) error {
	build := exec.CommandContext(ctx, "sh", "-ec", `hack/release.sh v0.0.0-bench "linux/$TFAPP_RELEASE_RUNNERS"
		cd "$TFAPP_RELEASE_DIR"; tar --extract --strip-components 1 --file ./*.tar.gz`)
	// With -trimpath, every library would be compiled once more.
	build.Env = append(os.Environ(), "TFAPP_RELEASE_DIR="+bin, "TFAPP_RELEASE_RUNNERS="+runtime.GOARCH, "GOFLAGS=-trimpath=false")
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("building tfapp: %w\n%s", err, output)
	}
	return nil
}

// say reports progress, apart from the Markdown on stdout.
func say(format string, args ...any) { fmt.Fprintf(os.Stderr, "==> "+format+"\n", args...) }
