package floors

import (
	"bytes"
	"context"
	"io"
	"slices"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/internal/objectstore"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/partition"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/store"
	"github.com/millrace-cdc/millrace/internal/table"
)

type memoryBucket struct {
	store.Store
	objects map[string][]byte
}

func (b memoryBucket) Put(_ context.Context, key, _ string, body objectstore.Body) (err error) {
	b.objects[key], err = io.ReadAll(body.Reader())
	return err
}

func (b memoryBucket) Stat(_ context.Context, key string) (store.Info, error) {
	return store.Info{Exists: b.objects[key] != nil, Size: int64(len(b.objects[key]))}, nil
}

func (b memoryBucket) Get(_ context.Context, key string) (io.ReadCloser, error) {
	return io.NopCloser(bytes.NewReader(b.objects[key])), nil
}

func TestFloorsAreStoredWhereEnginesReadThemAndReplayingDoesNot(t *testing.T) {
	var config partition.Config
	if err := connect.Parse(&config, connect.Props{}); err != nil {
		t.Fatal(err)
	}
	bucket := memoryBucket{objects: map[string][]byte{}}
	s := NewStore(bucket, &config.Names, "_a/b 0 1")
	const key = "topics/_millrace/floors/orders/%5Fa%2Fb+0+1.json"
	if _, _, isRecords := config.Names.Origin(key); isRecords {
		t.Error("the file counts as one of records")
	}
	for _, want := range [][]table.StoredFloor{nil, {{Server: "east", Table: "a", Order: "1"}, {Server: "east", Table: "b", Order: "2", File: "f", Pos: 3}}} {
		if err := s.Store(t.Context(), "orders", want); err != nil {
			t.Fatal(err)
		}
		got, exists, err := s.Load(t.Context(), "orders")
		if !slices.Equal(got, want) || !exists || err != nil || bytes.Count(bucket.objects[key], []byte("\n")) != max(len(want), 1) {
			t.Errorf("got %v, %v, %v from %s", got, exists, err, bucket.objects)
		}
	}
	for _, content := range [][]byte{nil, []byte("{spoilt")} {
		bucket.objects[key] = content
		if _, exists, err := s.Load(t.Context(), "orders"); exists || err != nil {
			t.Errorf("%q exists, or gives %v", content, err)
		}
	}
}
