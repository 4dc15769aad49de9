package state

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"tfapp.dev/tfapp/pkg/kube"
	"tfapp.dev/tfapp/test/cluster"
	"tfapp.dev/tfapp/test/seeded"
)

// noise is a document that does not compress, and that its seed identifies.
func noise(seed byte, size int) *[]byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return &data
}

func newBlob(t rapid.TB, client *kube.Client, name string) Blob[[]byte] {
	blob := Blob[[]byte]{Client: client, Namespace: client.Namespace, Name: name}
	check(t, blob.Reserve(context.Background()))
	return blob
}

func claim(t rapid.TB, blob Blob[[]byte]) *Writer[[]byte] {
	writer, _, err := blob.Claim(context.Background())
	check(t, err)
	writer.Grow = true
	return writer
}

func check(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantDocument(t rapid.TB, blob Blob[[]byte], want *[]byte) {
	t.Helper()
	got, err := blob.Read(context.Background())
	check(t, err)
	if (got == nil) != (want == nil) || got != nil && !bytes.Equal(*got, *want) {
		t.Fatal("the document is not the last one that was written whole")
	}
}

// Writers are displaced, die between their parts and their head, and write on regardless.
func TestAReaderGetsTheLastWholeWrite(t *testing.T) {
	client, ctx, blobs := cluster.Connect(t), t.Context(), 0
	seeded.Check(t, 12, func(t *rapid.T) {
		blobs++
		blob := newBlob(t, client, fmt.Sprint("blob-", blobs))
		writers := []*Writer[[]byte]{claim(t, blob)}
		var want *[]byte
		for step := range byte(8) {
			document := noise(step, rapid.SampledFrom([]int{0, 100, partSize - 20_000, partSize + 1, 2*partSize + 1}).Draw(t, "size"))
			writer := rapid.SampledFrom(writers).Draw(t, "writer")
			displaced := writer != writers[len(writers)-1]
			switch rapid.SampledFrom([]string{"write", "write", "die", "claim"}).Draw(t, "action") {
			case "claim":
				writers = append(writers, claim(t, blob))
			case "write":
				if err := writer.Write(ctx, document); displaced != errors.Is(err, ErrFenced) {
					t.Fatalf("displaced is %t, but the write gave %v", displaced, err)
				} else if !displaced {
					check(t, err)
					want = document
				}
			case "die":
				if writer.head != nil {
					seen, err := indexOf(writer.head)
					check(t, err)
					if err := writer.fill(ctx, index{Bank: seen.idleBank()}, *document); !errors.Is(err, ErrFenced) {
						check(t, err)
					}
				}
			}
			wantDocument(t, blob, want)
		}
	})
}

func TestAReaderBesideAWriterNeverSeesAMixture(t *testing.T) {
	blob := newBlob(t, cluster.Connect(t), "blob")
	documents := []*[]byte{noise(1, 2*partSize), noise(2, 3*partSize), noise(3, 10), noise(4, 2*partSize)}
	writer := claim(t, blob)
	check(t, writer.Write(t.Context(), documents[0]))
	writing, done := context.WithCancel(t.Context())
	var group sync.WaitGroup
	group.Go(func() {
		defer done()
		for i := range 12 {
			if err := writer.Write(t.Context(), documents[i%len(documents)]); err != nil {
				t.Error(err)
			}
		}
	})
	defer group.Wait()
	for whole := true; whole && writing.Err() == nil; {
		got, err := blob.Read(t.Context())
		check(t, err)
		whole = false
		for _, document := range documents {
			whole = whole || bytes.Equal(*got, *document)
		}
		if !whole {
			t.Error("a read gave a document that was never written")
		}
	}
}

func TestARunnerAsksForRoom(t *testing.T) {
	blob := newBlob(t, cluster.Connect(t), "blob")
	writer, small, large := claim(t, blob), noise(1, 10), noise(2, partSize+partSize/2)
	writer.Grow = false
	check(t, writer.Write(t.Context(), small))
	full, ok := errors.AsType[*NoRoomError](writer.Write(t.Context(), large))
	if !ok || full.Parts != 2 || MostParts(large) < 2 {
		t.Fatalf("got %v and a bound of %d, want to be asked for 2 parts", full, MostParts(large))
	}
	wantDocument(t, blob, small)
	check(t, blob.ReserveParts(t.Context(), full.Parts))
	check(t, writer.Write(t.Context(), large))
	wantDocument(t, blob, large)
}

func TestADamagedOrNewerBlobIsRefused(t *testing.T) {
	client := cluster.Connect(t)
	for want, data := range map[string]map[string][]byte{
		"fails its checksum":   {indexKey: []byte(`{"format":1,"bank":"a","parts":2,"sha256":"00"}`)},
		"a newer tfapp":        {indexKey: []byte(`{"format":2}`)},
		"not written by tfapp": {"tfstate": []byte("x")},
	} {
		blob := Blob[[]byte]{Client: client, Namespace: client.Namespace, Name: kube.ShortName(want)}
		head := blob.blankHead()
		head.Data = data
		_, err := blob.secrets().Create(t.Context(), head)
		check(t, err)
		if _, err := blob.Read(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestHistoryKeepsTheLastTen(t *testing.T) {
	client := cluster.Connect(t)
	store := Store{Client: client, Namespace: client.Namespace, Name: "db"}
	for i := range 2 * 13 { // each state twice, as after an apply that changed nothing
		check(t, store.Archive(t.Context(), &State{TFState: fmt.Sprint("state ", i/2+1)}))
	}
	history, err := store.History(t.Context())
	check(t, err)
	if len(history) != HistoryLength {
		t.Fatalf("got %d states", len(history))
	}
	for i, snapshot := range history {
		if snapshot.Number != i+4 || snapshot.TFState != fmt.Sprint("state ", i+4) {
			t.Errorf("item %d is %+v", i, snapshot)
		}
	}
}

func TestAWriterThatExpectsNoBlobReplacesOne(t *testing.T) {
	client := cluster.Connect(t)
	blob := Blob[[]byte]{Client: client, Namespace: client.Namespace, Name: "blob"}
	for step, size := range []int{100, partSize + 1, partSize + 1, 100} {
		document := noise(byte(step), size)
		check(t, (&Writer[[]byte]{blob: blob, Grow: true, New: true}).Write(t.Context(), document))
		wantDocument(t, blob, document)
	}
}
