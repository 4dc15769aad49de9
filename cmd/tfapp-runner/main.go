// Command tfapp-runner is the part of tfapp that runs in a Job's pod. Release archives carry it, because
// it is a third smaller than tfapp, and is sent to every pod of a stock image.
package main

import (
	"context"
	"os"

	"tfapp.dev/tfapp/pkg/runner"
)

func main() {
	os.Exit(runner.Main(context.Background(), os.Args[1:], os.Stdout, os.Stderr))
}
