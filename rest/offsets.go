package rest

import (
	"encoding/json"
	"net/http"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
	"github.com/millrace-cdc/millrace/rest/internal/web"
)

type position[T any] struct {
	Partition T `json:"partition"`
	Offset    T `json:"offset"`
}

type positions[T any] struct {
	Offsets []position[T] `json:"offsets"`
}

func (a *api) offsets(r *web.Request) (web.Reply, error) {
	stored, err := a.cluster.Offsets.Read(r.Context(), r.Connector())
	body := positions[map[string]any]{Offsets: make([]position[map[string]any], len(stored))}
	for i, p := range stored {
		body.Offsets[i] = position[map[string]any]{p.Partition, p.Offset}
	}
	return web.OK(body), err
}

func (a *api) alterOffsets(r *web.Request) (web.Reply, error) {
	var body positions[json.RawMessage]
	if err := r.Decode(&body, `{"offsets":[{"partition":{…},"offset":{…}}]}`); err != nil {
		return web.Reply{}, err
	}
	if len(body.Offsets) == 0 {
		return web.Reply{}, web.Errorf(http.StatusBadRequest, "Partitions / offsets need to be provided for an alter offsets request")
	}
	changes := make([]connect.SourcePosition, len(body.Offsets))
	for i, p := range body.Offsets {
		// Java takes a missing offset for null, so a misspelt member would delete it.
		if p.Partition == nil || p.Offset == nil {
			return web.Reply{}, web.Errorf(http.StatusBadRequest, `Each entry needs "partition" and "offset"; an offset of null deletes it.`)
		}
		var err error
		changes[i].Partition, err = state.ParseFlat(p.Partition)
		if err == nil {
			changes[i].Offset, err = state.ParseFlat(p.Offset)
		}
		if err != nil {
			return web.Reply{}, web.Errorf(http.StatusBadRequest, "Entry %d of the offsets is wrong: %v", i+1, err)
		}
	}
	return offsetsChanged("altered"), a.cluster.Offsets.Alter(r.Context(), r.Connector(), changes)
}

func (a *api) resetOffsets(r *web.Request) (web.Reply, error) {
	return offsetsChanged("reset"), a.cluster.Offsets.Reset(r.Context(), r.Connector())
}

func offsetsChanged(how string) web.Reply {
	return web.OK(map[string]string{"message": "The offsets for this connector have been " + how + " successfully"})
}
