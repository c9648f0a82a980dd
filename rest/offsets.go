package rest

import (
	"encoding/json"
	"net/http"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
)

type position[T any] struct {
	Partition T `json:"partition"`
	Offset    T `json:"offset"`
}

type positions[T any] struct {
	Offsets []position[T] `json:"offsets"`
}

func (a *api) offsets(r *request) (reply, error) {
	stored, err := a.worker.Offsets(r.Context(), r.connector())
	body := positions[map[string]any]{Offsets: make([]position[map[string]any], len(stored))}
	for i, p := range stored {
		body.Offsets[i] = position[map[string]any]{p.Partition, p.Offset}
	}
	return ok(body), err
}

func (a *api) alterOffsets(r *request) (reply, error) {
	var body positions[json.RawMessage]
	if err := r.decode(&body, `{"offsets":[{"partition":{…},"offset":{…}}]}`); err != nil {
		return reply{}, err
	}
	if len(body.Offsets) == 0 {
		return reply{}, failure(http.StatusBadRequest, "Partitions / offsets need to be provided for an alter offsets request")
	}
	changes := make([]connect.SourcePosition, len(body.Offsets))
	for i, p := range body.Offsets {
		// Java takes a missing offset for null, so a misspelt member would delete it.
		if p.Partition == nil || p.Offset == nil {
			return reply{}, failure(http.StatusBadRequest, `Each entry needs "partition" and "offset"; an offset of null deletes it.`)
		}
		var err error
		changes[i].Partition, err = state.ParseFlat(p.Partition)
		if err == nil {
			changes[i].Offset, err = state.ParseFlat(p.Offset)
		}
		if err != nil {
			return reply{}, failure(http.StatusBadRequest, "Entry %d of the offsets is wrong: %v", i+1, err)
		}
	}
	return offsetsChanged("altered"), a.worker.AlterOffsets(r.Context(), r.connector(), changes)
}

func (a *api) resetOffsets(r *request) (reply, error) {
	return offsetsChanged("reset"), a.worker.ResetOffsets(r.Context(), r.connector())
}

func offsetsChanged(how string) reply {
	return ok(map[string]string{"message": "The offsets for this connector have been " + how + " successfully"})
}
