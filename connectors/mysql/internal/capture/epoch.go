package capture

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/binlog"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/server"
)

const epochSource = "millrace-order:"

// epochRecord lies in the schema history, where no edit of the offset reaches it. To
// every other reader it is a record of another server.
type epochRecord struct {
	Source struct {
		Server string `json:"server"`
	} `json:"source"`
	Position struct{} `json:"position"`
	Epoch    epoch    `json:"millrace"`
}

// epoch names the binlog that its number stands for, by a file that it had.
type epoch struct {
	Number  uint32 `json:"epoch"`
	Server  string `json:"server"`
	File    string `json:"file"`
	Size    int64  `json:"size"`
	Created uint32 `json:"created"`
}

// SettleEpoch chooses the epoch of source.order, and stores it before it is used.
// afresh means that the task does not go on from an offset, and untouched that it
// goes on from its own. A needless new epoch does no harm: all that is read from then
// on outranks all that was, and is at least as new once the task has caught up.
func (t *Task) SettleEpoch(ctx context.Context, conn *server.Conn, afresh, untouched bool) error {
	if !t.Config.Records.Order {
		return nil
	}
	var r epochRecord
	r.Source.Server = epochSource + t.Config.Records.Prefix
	last, err := t.lastEpoch(ctx, r.Source.Server)
	if err != nil {
		return err
	}
	files, err := t.Server.Files(conn)
	if err != nil {
		return err
	}
	same := !afresh && last.Server == t.Server.Identity()
	if i := slices.IndexFunc(files, func(f server.File) bool { return f.Name == last.File }); same && i >= 0 {
		created, err := t.createdAt(ctx, last.File)
		same = created == last.Created && files[i].Size >= last.Size
		if same || err != nil {
			t.Epoch = last.Number
			return err
		}
	}
	newest := files[len(files)-1]
	r.Epoch = epoch{Number: last.Number, Server: t.Server.Identity(), File: newest.Name, Size: newest.Size}
	if purged := position.FileNumber(last.File) < position.FileNumber(files[0].Name); !same || !purged || !untouched {
		r.Epoch.Number = max(last.Number+1, uint32(time.Now().Unix())) // The clock outlives a lost history.
		t.Report.Log.Info("source.order begins a new epoch", "epoch", fmt.Sprintf("%08x", r.Epoch.Number))
	}
	r.Epoch.Created, err = t.createdAt(ctx, newest.Name)
	if err != nil {
		return err
	}
	value, _ := json.Marshal(r) // Strings and numbers always encode.
	if err := t.historyLog.Append(ctx, connect.LogRecord{Value: value}); err != nil {
		return fmt.Errorf("writing the epoch of source.order to the schema history: %w", err)
	}
	t.Epoch = r.Epoch.Number
	return nil
}

func (t *Task) lastEpoch(ctx context.Context, source string) (last epoch, err error) {
	_, err = t.historyLog.Read(ctx, 0, func(entry connect.LogRecord) error {
		var r epochRecord
		if bytes.Contains(entry.Value, []byte(epochSource)) && json.Unmarshal(entry.Value, &r) == nil && r.Source.Server == source {
			last = r.Epoch
		}
		return nil
	})
	return last, err
}

func (t *Task) createdAt(ctx context.Context, file string) (seconds uint32, err error) {
	if !t.Config.Streams() { // The account may lack the grant, and each start is afresh.
		return 0, nil
	}
	return binlog.CreatedAt(ctx, t.Server, file)
}
