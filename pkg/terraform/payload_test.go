package terraform

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func TestAPayloadRunsWithoutItsSymbols(t *testing.T) {
	dir := t.TempDir()
	source, built := filepath.Join(dir, "main.go"), filepath.Join(dir, "built")
	if err := os.WriteFile(source, []byte(`package main; func main() { print("it runs") }`), 0o600); err != nil {
		t.Fatal(err)
	}
	if output, err := exec.Command("go", "build", "-o", built, source).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	files, err := newPayload(built, "").Files()
	if err != nil {
		t.Fatal(err)
	}
	whole, err := os.ReadFile(built)
	if err != nil || len(files["tfapp"]) > len(whole)*3/4 {
		t.Fatalf("the payload has %d bytes of %d: %v", len(files["tfapp"]), len(whole), err)
	}
	// Written by a child, as this process may fork while it has the file open: https://go.dev/issue/22315
	run := exec.Command("sh", "-ec", "cat >sent; chmod +x sent; ./sent")
	run.Dir, run.Stdin = dir, bytes.NewReader(files["tfapp"])
	if output, err := run.CombinedOutput(); err != nil || string(output) != "it runs" {
		t.Errorf("got %q, %v", output, err)
	}
}
