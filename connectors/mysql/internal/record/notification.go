package record

import (
	"maps"
	"slices"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/java/javafmt"
)

// Notification announces a step of a snapshot.
type Notification struct {
	ID, Type, Aggregate string
	Data                map[string]string
}

// Notification writes a notification's record.
func (w *Writer) Notification(n Notification) {
	pairs := w.batch.Values(2 * len(n.Data))
	for i, name := range javafmt.HashMapOrder(slices.Sorted(maps.Keys(n.Data))) {
		pairs[2*i], pairs[2*i+1] = connect.String(name), connect.String(n.Data[name])
	}
	id := connect.String(n.ID)
	r := w.batch.Add(w.config.Notifications.Topic)
	r.KeySchema, r.Key = w.notificationKey, w.newStruct(w.notificationKey, id)
	r.ValueSchema, r.Value = w.notification, w.newStruct(w.notification,
		id, connect.String(n.Type), connect.String(n.Aggregate), connect.Map(pairs), connect.Int64(w.now.UnixMilli()))
}
