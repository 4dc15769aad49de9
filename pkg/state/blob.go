// Package state keeps versioned documents of any size in Secrets, above all a Terraform's state.
package state

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"sync"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"tfapp.dev/tfapp/pkg/kube"
)

const (
	// format is the version of a head Secret and of the documents in it.
	format = 1
	// partSize leaves room for the index under a Secret's limit of 1 MiB.
	partSize = 1000 << 10
	// SecretType marks tfapp's own Secrets. A Secret's type cannot change, so a runner that may update
	// one cannot turn it into a service account's token.
	SecretType corev1.SecretType = "tfapp.dev/blob"

	indexKey        = "index"
	dataKey         = "data"
	epochAnnotation = "tfapp.dev/epoch"
)

// ErrFenced says that a newer holder of the lock has written, so this writer no longer may.
var ErrFenced = errors.New("another run has taken the state over")

// ErrDamaged says that a blob is not as tfapp wrote it.
var ErrDamaged = errors.New("is damaged")

// NoRoomError says that a document needs parts which the writer may not create.
type NoRoomError struct{ Parts int }

func (e *NoRoomError) Error() string {
	return fmt.Sprintf("it needs %d Secrets per bank, which only the tfapp command may create", e.Parts)
}

// Blob is a document of type T, stored as gzipped JSON.
//
// A small one lives in the head Secret. A large one is written into the idle one of two banks of parts,
// and takes effect when the head is swapped to point there. So a reader gets the whole old document or
// the whole new one, wherever a writer dies.
type Blob[T any] struct {
	Client          *kube.Client
	Namespace, Name string
	// Labels and Owners go on each Secret that is created. HeadLabels go on the head besides.
	Labels, HeadLabels map[string]string
	Owners             []metav1.OwnerReference
}

// index is what the head says of the document.
type index struct {
	Format int `json:"format"`
	// Epoch counts the claims. SavedBy is the epoch of the one that wrote the document.
	Epoch   int64 `json:"epoch,omitempty"`
	SavedBy int64 `json:"savedBy,omitempty"`
	// Bank holds the document in that many Parts. Without parts it is in the head.
	Bank   string `json:"bank,omitempty"`
	Parts  int    `json:"parts,omitempty"`
	Size   int    `json:"size,omitempty"`
	SHA256 string `json:"sha256,omitempty"` // empty until a document is written
}

func indexOf(head *corev1.Secret) (index index, err error) {
	if err := json.Unmarshal(head.Data[indexKey], &index); err != nil || index.Format == 0 {
		return index, fmt.Errorf("the Secret %s/%s %w, or was not written by tfapp; delete it to go on", head.Namespace, head.Name, ErrDamaged)
	}
	if index.Format > format {
		return index, fmt.Errorf("the Secret %s/%s was written by a newer tfapp; upgrade this one", head.Namespace, head.Name)
	}
	return index, nil
}

// Read returns the document, or nil if there is none.
func (b Blob[T]) Read(ctx context.Context) (*T, error) {
	head, err := b.secrets().Get(ctx, b.Name)
	if err != nil {
		return nil, err
	}
	return b.Open(ctx, head)
}

// Open is Read for a head that is at hand already, from a list or a watch.
func (b Blob[T]) Open(ctx context.Context, head *corev1.Secret) (*T, error) {
	for head != nil {
		index, err := indexOf(head)
		if err != nil || index.SHA256 == "" {
			return nil, err
		}
		packed, err := b.gather(ctx, head, index)
		if err != nil {
			return nil, err
		}
		if checksum(packed) == index.SHA256 {
			return unpack[T](packed)
		}
		// Either writers have come round to this bank again, or it is damaged.
		seen := head.ResourceVersion
		if head, err = b.secrets().Get(ctx, b.Name); err != nil {
			return nil, err
		}
		if head != nil && head.ResourceVersion == seen {
			return nil, fmt.Errorf("the Secret %s/%s %w: it fails its checksum, so it or a part of it was changed or deleted", b.Namespace, b.Name, ErrDamaged)
		}
	}
	return nil, nil
}

func (b Blob[T]) gather(ctx context.Context, head *corev1.Secret, index index) ([]byte, error) {
	if index.Parts == 0 {
		return head.Data[dataKey], nil
	}
	parts := make([][]byte, index.Parts)
	var group errgroup.Group
	for i := range parts {
		group.Go(func() error {
			part, err := b.secrets().Get(ctx, b.partName(index.Bank, i))
			if part != nil {
				parts[i] = part.Data[dataKey]
			}
			return err
		})
	}
	err := group.Wait()
	return slices.Concat(parts...), err
}

// Reserve creates the head, empty, unless it exists.
func (b Blob[T]) Reserve(ctx context.Context) error {
	_, err := b.secrets().Create(ctx, b.blankHead())
	return kube.IgnoreExists(err)
}

// ReserveParts creates that many parts in each bank, unless they exist.
func (b Blob[T]) ReserveParts(ctx context.Context, parts int) error {
	var group errgroup.Group
	for _, name := range b.Names(parts)[1:] {
		group.Go(func() error {
			_, err := b.secrets().Create(ctx, b.blank(name))
			return kube.IgnoreExists(err)
		})
	}
	return group.Wait()
}

// MostParts is how many parts a document can need, however badly it compresses.
func MostParts[T any](document *T) int {
	data, _ := json.Marshal(document) // one that does not encode is reported where it is written
	if len(data) < partSize/2 {
		return 0
	}
	return partsFor(len(data)) + 1
}

// Names lists the head and that many parts of each bank.
func (b Blob[T]) Names(parts int) []string {
	names := []string{b.Name}
	for i := range parts {
		names = append(names, b.partName("a", i), b.partName("b", i))
	}
	return names
}

// Headroom is how many parts to reserve so that the document under head can grow fourfold, or by ten
// parts once it is large, without asking.
func Headroom(head *corev1.Secret) int {
	if head == nil {
		return 0
	}
	index, _ := indexOf(head) // a damaged head is reported where it is read
	if 4*index.Size <= partSize {
		return 0
	}
	return min(partsFor(4*index.Size), index.Parts+10)
}

func (b Blob[T]) secrets() kube.API[corev1.Secret] { return b.Client.Secrets(b.Namespace) }

func (b Blob[T]) partName(bank string, i int) string { return b.Name + "-" + bank + strconv.Itoa(i) }

func (b Blob[T]) missing() error {
	return fmt.Errorf("the Secret %s/%s is missing", b.Namespace, b.Name)
}

func (b Blob[T]) blank(name string) *corev1.Secret {
	return &corev1.Secret{Type: SecretType, ObjectMeta: metav1.ObjectMeta{Name: name, Labels: b.Labels, OwnerReferences: b.Owners}}
}

func (b Blob[T]) blankHead() *corev1.Secret {
	head := b.blank(b.Name)
	head.Labels = labels.Merge(b.Labels, b.HeadLabels)
	head.Data = map[string][]byte{indexKey: index{Format: format}.encode()}
	return head
}

func (i index) idleBank() string {
	if i.Bank == "a" {
		return "b"
	}
	return "a"
}

func (i index) encode() []byte {
	data, _ := json.Marshal(i) // numbers and strings always encode
	return data
}

func partsFor(size int) int { return (size + partSize - 1) / partSize }

func checksum(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// compressors are kept, as each takes over a megabyte and most documents are small.
var compressors = sync.Pool{New: func() any {
	writer, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed) // the level is valid
	return writer
}}

func pack[T any](document *T) ([]byte, error) {
	var packed bytes.Buffer
	writer := compressors.Get().(*gzip.Writer)
	defer compressors.Put(writer)
	writer.Reset(&packed)
	err := cmp.Or(json.NewEncoder(writer).Encode(document), writer.Close())
	return packed.Bytes(), err
}

func unpack[T any](packed []byte) (*T, error) {
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(reader)
	if err != nil {
		return nil, err
	}
	document := new(T)
	return document, json.Unmarshal(data, document)
}
