package state

import (
	"context"
	"slices"
	"strconv"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"tfapp.dev/tfapp/pkg/kube"
)

// Writer writes a Blob. It is not safe for concurrent use.
type Writer[T any] struct {
	// Grow lets the writer create the Secrets that it needs. A runner's cannot.
	Grow bool
	// New says that the blob is not expected to exist, so the first write tries to create it without a look.
	New bool

	blob  Blob[T]
	epoch int64
	// savedBy and uid are as the claim found them.
	savedBy int64
	uid     types.UID
	head    *corev1.Secret
}

// Writer returns a writer for a blob that has no lock, because only one process writes it.
func (b Blob[T]) Writer() *Writer[T] { return &Writer[T]{blob: b} }

// Put writes the document of a blob that has no lock, creating what is needed.
func (b Blob[T]) Put(ctx context.Context, document *T) error {
	return (&Writer[T]{blob: b, Grow: true}).Write(ctx, document)
}

// Claim fences off every earlier writer, and returns the document as they left it. The caller holds the lock.
func (b Blob[T]) Claim(ctx context.Context) (*Writer[T], *T, error) {
	for {
		head, err := b.secrets().Get(ctx, b.Name)
		if err != nil {
			return nil, nil, err
		}
		if head == nil {
			return nil, nil, b.missing()
		}
		index, err := indexOf(head)
		if err != nil {
			return nil, nil, err
		}
		index.Epoch++
		head.Data[indexKey] = index.encode()
		if head, err = b.secrets().Update(ctx, head); apierrors.IsConflict(err) {
			continue
		} else if err != nil {
			return nil, nil, err
		}
		document, err := b.Open(ctx, head)
		return &Writer[T]{blob: b, epoch: index.Epoch, savedBy: index.SavedBy, uid: head.UID, head: head}, document, err
	}
}

// Write replaces the document. It fails with ErrFenced after a newer claim, and with a *NoRoomError
// for want of parts.
func (w *Writer[T]) Write(ctx context.Context, document *T) error {
	packed, err := pack(document)
	if err != nil {
		return err
	}
	// Parts are written before the head, so they must know which bank is idle.
	look := !w.New || len(packed) > partSize
	for w.New = false; ; look = true {
		err := w.write(ctx, packed, look)
		if err != nil {
			w.head = nil // the write may have gone through all the same
		}
		if !apierrors.IsConflict(err) && (look || !apierrors.IsAlreadyExists(err)) {
			return err
		}
	}
}

func (w *Writer[T]) write(ctx context.Context, packed []byte, look bool) (err error) {
	if w.head == nil && look {
		if w.head, err = w.blob.secrets().Get(ctx, w.blob.Name); err != nil {
			return err
		}
	}
	swap, current := w.blob.secrets().Update, index{}
	switch {
	case w.head != nil:
		if current, err = indexOf(w.head); err != nil {
			return err
		}
	case w.Grow && w.epoch == 0:
		w.head, swap = w.blob.blankHead(), w.blob.secrets().Create
	default:
		return w.blob.missing()
	}
	if current.Epoch != w.epoch {
		return ErrFenced
	}

	next := index{Format: format, Epoch: w.epoch, SavedBy: w.epoch, Size: len(packed), SHA256: checksum(packed)}
	w.head.Data = map[string][]byte{dataKey: packed}
	if len(packed) > partSize {
		next.Bank, next.Parts = current.idleBank(), partsFor(len(packed))
		if err := w.fill(ctx, next, packed); err != nil {
			return err
		}
		delete(w.head.Data, dataKey)
	}
	w.head.Data[indexKey] = next.encode()
	w.head, err = swap(ctx, w.head)
	return err
}

func (w *Writer[T]) fill(ctx context.Context, next index, packed []byte) error {
	var group errgroup.Group
	for i, chunk := range slices.Collect(slices.Chunk(packed, partSize)) {
		group.Go(func() error {
			name := w.blob.partName(next.Bank, i)
			found, err := w.blob.Client.Metadata(kube.Secrets, w.blob.Namespace).Get(ctx, name)
			part, write := w.blob.blank(name), w.blob.secrets().Update
			switch {
			case found != nil:
				part.ObjectMeta = found.ObjectMeta
			case !w.Grow && (err == nil || apierrors.IsForbidden(err)):
				return &NoRoomError{Parts: next.Parts}
			case err != nil:
				return err
			default:
				write = w.blob.secrets().Create
			}
			// To a displaced writer, the live bank may still look idle.
			if epoch, _ := strconv.ParseInt(part.Annotations[epochAnnotation], 10, 64); epoch > w.epoch {
				return ErrFenced
			}
			metav1.SetMetaDataAnnotation(&part.ObjectMeta, epochAnnotation, strconv.FormatInt(w.epoch, 10))
			part.Data = map[string][]byte{dataKey: chunk}
			_, err = write(ctx, part)
			return err
		})
	}
	return group.Wait()
}
