package capture

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/binlog"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/gaps"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/server"
)

// The epoch is the first part of source.order. Binlog positions order changes only within one
// binlog, so a task that may be reading another binlog, or the same changes again, raises the epoch.

// epoch identifies the binlog that its number stands for, by one of that binlog's files.
type epoch struct {
	Number  uint32 `json:"epoch"`
	Server  string `json:"server"`
	File    string `json:"file"`
	Size    int64  `json:"size"`
	Created uint32 `json:"created"`
}

// Continuity says how a task's start relates to its previous run.
type Continuity uint8

const (
	// FreshStart means that the task does not continue from an offset.
	FreshStart Continuity = iota
	// ForeignOffset means that it continues from an offset that Debezium wrote or a person edited.
	ForeignOffset
	// OwnOffset means that it continues from an offset exactly as it wrote it.
	OwnOffset
)

// epochFacts are what the choice of an epoch depends on.
type epochFacts struct {
	continuity Continuity
	last       epoch
	// stop is where a task last stopped, if that is known.
	stop *gaps.Stop
	// server, serverID and files describe the binlog as it is now.
	serverID uint32
	server   string
	files    []server.File
	// created is the creation time of lastFile, if there is one.
	created uint32
}

// lastFile returns the file that has the name of the one in the last epoch's record.
func (f epochFacts) lastFile() (file server.File, found bool) {
	i := slices.IndexFunc(f.files, func(file server.File) bool { return file.Name == f.last.File })
	if i < 0 || f.last.Server != f.server {
		return file, false
	}
	return f.files[i], true
}

func (f epochFacts) hasLastFile() bool {
	file, found := f.lastFile()
	return found && f.created == f.last.Created && file.Size >= f.last.Size
}

func (f epochFacts) purgedLastFile() bool {
	_, found := f.lastFile()
	return !found && f.last.Server == f.server && position.FileNumber(f.last.File) < position.FileNumber(f.files[0].Name)
}

// logReplaced reports whether positions in this binlog do not continue those that were read before.
func (f epochFacts) logReplaced() bool {
	newest := position.FileNumber(f.files[len(f.files)-1].Name)
	if f.stop != nil && (f.stop.ServerID != f.serverID || position.FileNumber(f.stop.File) > newest) {
		return true
	}
	return f.last.Number != 0 && !f.hasLastFile() && !f.purgedLastFile()
}

// choose returns the epoch's number, and whether a record of it must be stored. A needless new
// epoch does no harm: all that is read from then on outranks all that was read before, and is at
// least as new once the task has caught up.
func (f epochFacts) choose(now time.Time) (number uint32, store bool) {
	switch {
	case f.continuity != FreshStart && f.hasLastFile():
		return f.last.Number, false
	case f.continuity == OwnOffset && f.purgedLastFile(): // Only an offset of the task's own shows that the binlog is the same.
		return f.last.Number, true
	}
	return max(f.last.Number+1, uint32(now.Unix())), true // The clock keeps epochs rising even if the history is lost.
}

// Epoch is the first part of source.order, as a task has chosen it.
type Epoch struct {
	// Previous is 0 if the history has no earlier epoch.
	Number, Previous uint32
	// LogReplaced means that the binlog is not the one that was read last.
	LogReplaced bool
}

// ChooseEpoch returns the epoch after storing it in the schema history. stop is where a task last stopped, or nil.
func (s Source) ChooseEpoch(ctx context.Context, conn *server.Conn, continuity Continuity, stop *gaps.Stop) (Epoch, error) {
	facts, err := s.gatherEpochFacts(ctx, conn, continuity)
	if err != nil {
		return Epoch{}, err
	}
	facts.stop = stop
	number, store := facts.choose(time.Now())
	chosen := Epoch{Number: number, Previous: facts.last.Number, LogReplaced: facts.logReplaced()}
	if chosen.LogReplaced { // This comes first, since the next task cannot tell it once the epoch is stored.
		err = s.Gaps.Append(ctx, gaps.Record{Kind: gaps.LogReplaced})
	}
	if err != nil || !store {
		return chosen, err
	}
	return chosen, s.storeEpoch(ctx, number, facts)
}

func (s Source) storeEpoch(ctx context.Context, number uint32, facts epochFacts) error {
	if number != facts.last.Number {
		s.Report.Log.Info("source.order begins a new epoch", "epoch", fmt.Sprintf("%08x", number))
	}
	newest := facts.files[len(facts.files)-1]
	created, err := s.fileCreated(ctx, newest.Name)
	if err != nil {
		return err
	}
	return s.Epochs.append(ctx, epoch{Number: number, Server: facts.server, File: newest.Name, Size: newest.Size, Created: created})
}

func (s Source) gatherEpochFacts(ctx context.Context, conn *server.Conn, continuity Continuity) (f epochFacts, err error) {
	f = epochFacts{continuity: continuity, server: s.Server.Identity(), serverID: s.Server.ID}
	f.last, err = s.Epochs.readLast(ctx)
	if err != nil {
		return f, err
	}
	f.files, err = s.Server.Files(conn)
	if err != nil {
		return f, err
	}
	if file, found := f.lastFile(); found {
		f.created, err = s.fileCreated(ctx, file.Name)
	}
	return f, err
}

func (s Source) fileCreated(ctx context.Context, file string) (seconds uint32, err error) {
	if !s.Config.Streams() { // The account may lack the grant to read the binlog, and every start is a fresh one anyway.
		return 0, nil
	}
	return binlog.CreatedAt(ctx, s.Server, file)
}
