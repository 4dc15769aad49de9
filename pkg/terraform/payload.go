package terraform

import (
	"archive/tar"
	"bytes"
	"debug/elf"
	"fmt"
	"io"
	"os"
	"path"
	"regexp"
	"sync"
)

// Payload is a Linux build of tfapp, to be streamed into a runner's pod or baked into its image.
type Payload struct {
	// Build tells this binary from every other, and can name a directory.
	Build string
	path  string
	// archive is Files as a tar archive.
	archive func() ([]byte, error)
}

func newPayload(path, build string) *Payload {
	p := &Payload{Build: build, path: path}
	p.archive = sync.OnceValues(p.pack)
	return p
}

func (p *Payload) pack() ([]byte, error) {
	files, err := p.Files()
	if err != nil {
		return nil, fmt.Errorf("packing tfapp for its runner: %w", err)
	}
	var archive bytes.Buffer
	archive.Grow(len(files["tfapp"]) + 1<<16)
	writer := tar.NewWriter(&archive)
	for name, data := range files {
		if err := writer.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(data))}); err != nil {
			return nil, err
		}
		if _, err := writer.Write(data); err != nil {
			return nil, err
		}
	}
	err = writer.Close()
	return archive.Bytes(), err
}

var mappedLibrary = regexp.MustCompile(`(?m)/\S+\.so(\.\d+)*$`)

// Files returns the executables that run the payload in an image without glibc. The stub reads `start`
// with their directory in $bin. A plain `go install` links dynamically, so its loader and libraries go along.
func (p *Payload) Files() (map[string][]byte, error) {
	binary, err := os.ReadFile(p.path)
	if err != nil {
		return nil, err
	}
	program, err := elf.NewFile(bytes.NewReader(binary))
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{"tfapp": withoutDebugging(binary, program), "start": []byte(`exec "$bin/tfapp" "$@"`)}
	loader, err := loaderOf(program)
	if loader == "" || err != nil {
		return files, err
	}
	files["start"] = []byte(`exec "$bin/loader" --library-path "$bin" "$bin/tfapp" "$@"`)
	if files["loader"], err = os.ReadFile(loader); err != nil {
		return nil, err
	}
	mapped, err := os.ReadFile("/proc/self/maps")
	if err != nil {
		return nil, err
	}
	for _, library := range mappedLibrary.FindAllString(string(mapped), -1) {
		data, err := os.ReadFile(library)
		if err != nil {
			return nil, err
		}
		files[sharedName(library, data)] = data
	}
	return files, nil
}

// withoutDebugging cuts a binary off after the last byte that is loaded, if symbols follow. They are
// a third of what a plain `go install` builds.
func withoutDebugging(binary []byte, program *elf.File) []byte {
	if program.Section(".symtab") == nil {
		return binary
	}
	var end uint64
	for _, segment := range program.Progs {
		end = max(end, segment.Off+segment.Filesz)
	}
	return binary[:end]
}

// loaderOf returns the path of a binary's dynamic loader, or "" for a static one.
func loaderOf(program *elf.File) (string, error) {
	for _, segment := range program.Progs {
		if segment.Type == elf.PT_INTERP {
			name, err := io.ReadAll(segment.Open())
			return string(bytes.TrimRight(name, "\x00")), err
		}
	}
	return "", nil
}

// sharedName is the name under which the loader looks for a library: libc.so.6 may be libc-2.31.so on disk.
func sharedName(library string, data []byte) string {
	if file, err := elf.NewFile(bytes.NewReader(data)); err == nil {
		if names, _ := file.DynString(elf.DT_SONAME); len(names) > 0 {
			return names[0]
		}
	}
	return path.Base(library)
}
