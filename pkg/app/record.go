// Package app keeps an app's record, lock and history in the cluster.
package app

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"tfapp.dev/tfapp/pkg/apis"
	"tfapp.dev/tfapp/pkg/kube"
)

const (
	// RecordLabel is on an app's record and on its Lease. Its value is the kube.ShortName of the app.
	RecordLabel = "tfapp.dev/record"

	format          = 1
	recordKey       = "record.json"
	fingerprintsKey = "fingerprints"
	// patience is short because a dead CI job holds up the next one for twice as long.
	patience = 15 * time.Second
)

// Record is what tfapp remembers of an app. It lists no objects: those are found by their label.
type Record struct {
	Format    int    `json:"format"`
	Name      string `json:"name"`
	Namespace string `json:"-"`
	// Created is when the record was first saved.
	Created time.Time `json:"-"`
	// Serial rises with each deploy that writes.
	Serial int `json:"serial"`
	// Kinds says where to look for the app's objects.
	Kinds Kinds `json:"kinds"`
	// States identifies the state of each Terraform, by NAMESPACE/NAME, as last seen.
	States map[string]apis.StateInfo `json:"states,omitempty"`
	// Reads lists the Terraforms of other apps whose outputs this one reads, as NAMESPACE/NAME.
	Reads []string `json:"reads,omitempty"`
	// History has the latest deploy last.
	History []Deploy `json:"history,omitempty"`
	// Config is the app's own rules, for the commands that have no files at hand.
	Config apis.Config `json:"config,omitzero"`
	// Labels are the user's, on the record's ConfigMap.
	Labels map[string]string `json:"-"`
	// Fingerprints stand for the objects as the last deploy left them.
	Fingerprints Fingerprints `json:"-"`

	// stored identifies the ConfigMap as it was read or written.
	stored revision
	// written is when that last changed before it was read, on the API server's clock.
	written time.Time
}

type revision struct {
	uid     types.UID
	version string
}

// Exists reports whether the record was read from the cluster, or has been saved there.
func (r *Record) Exists() bool { return r.stored != revision{} }

// Store is where one app's record and lock live.
type Store struct {
	Client          *kube.Client
	Namespace, Name string
}

func (s Store) meta() metav1.ObjectMeta {
	short := kube.ShortName(s.Name)
	return metav1.ObjectMeta{Name: "tfapp.app." + short, Labels: map[string]string{RecordLabel: short}}
}

// Lock guards the app against two commands that write at once.
func (s Store) Lock() kube.Lock {
	meta := s.meta()
	return kube.Lock{Client: s.Client, Namespace: s.Namespace, Name: meta.Name, Labels: meta.Labels, Patience: patience}
}

// Read returns the record, or a blank one for a new app.
func (s Store) Read(ctx context.Context) (*Record, error) {
	found, err := s.Client.ConfigMaps(s.Namespace).Get(ctx, s.meta().Name)
	if err != nil {
		return nil, fmt.Errorf("reading the record of app %s: %w", s.Name, err)
	}
	if found == nil {
		return &Record{Format: format, Name: s.Name, Namespace: s.Namespace, States: map[string]apis.StateInfo{}}, nil
	}
	return decode(found)
}

// Save writes the record. The caller holds the lock.
func (s Store) Save(ctx context.Context, record *Record) error {
	return s.write(ctx, record, revision{})
}

// Swap is Save, but fails with a conflict if the record was created, changed or deleted since it was read.
func (s Store) Swap(ctx context.Context, record *Record) error {
	return s.write(ctx, record, cmp.Or(record.stored, revision{version: kube.NoVersion}))
}

func (s Store) write(ctx context.Context, record *Record, only revision) error {
	text, err := json.Marshal(record)
	if err != nil {
		return err
	}
	stored := &corev1.ConfigMap{
		ObjectMeta: s.meta(),
		Data:       map[string]string{recordKey: string(text)},
		BinaryData: map[string][]byte{fingerprintsKey: record.Fingerprints.encode()},
	}
	stored.UID, stored.ResourceVersion, stored.Labels = only.uid, only.version, labels.Merge(record.Labels, stored.Labels)
	if stored, err = s.Client.ConfigMaps(s.Namespace).Apply(ctx, stored); err != nil {
		return fmt.Errorf("saving the record of app %s: %w", s.Name, err)
	}
	record.stored = revision{stored.UID, stored.ResourceVersion}
	return nil
}

// Delete removes the record.
func (s Store) Delete(ctx context.Context) error {
	_, err := s.Client.ConfigMaps(s.Namespace).Delete(ctx, s.meta().Name, metav1.Preconditions{})
	return err
}

// List returns the records in a namespace, or in all if that is empty.
func List(ctx context.Context, client *kube.Client, namespace string) ([]*Record, error) {
	found, err := client.ConfigMaps(namespace).List(ctx, kube.Selector{Labels: RecordLabel})
	if err != nil {
		return nil, fmt.Errorf("listing apps: %w", err)
	}
	records := make([]*Record, len(found))
	for i, stored := range found {
		if records[i], err = decode(stored); err != nil {
			return nil, err
		}
	}
	return records, nil
}

func decode(stored *corev1.ConfigMap) (*Record, error) {
	record := &Record{Namespace: stored.Namespace, States: map[string]apis.StateInfo{}, stored: revision{stored.UID, stored.ResourceVersion}}
	err := json.Unmarshal([]byte(stored.Data[recordKey]), record)
	if record.Format > format {
		return nil, fmt.Errorf("the record %s/%s was written by a newer tfapp; upgrade this one", stored.Namespace, stored.Name)
	}
	if err != nil {
		return nil, fmt.Errorf("the record in ConfigMap %s/%s is damaged (%w); delete it, and the next deploy finds the app's objects by their label",
			stored.Namespace, stored.Name, err)
	}
	record.Created, record.written, record.Labels = stored.CreationTimestamp.Time, kube.LastWrite(&stored.ObjectMeta), stored.Labels
	delete(record.Labels, RecordLabel)
	record.Fingerprints = decodeFingerprints(stored.BinaryData[fingerprintsKey])
	return record, nil
}
