package capture

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/millrace-cdc/millrace/connect"
)

const (
	attachmentSource = "millrace-attachment:"
	// attachmentPart leaves a record well within Kafka's default limit.
	attachmentPart = 256 << 10
)

// attachmentRecord is a part of something that offsets refer to, as it is too long to repeat in
// each. It lies in the schema history, and to every other reader it is a record of another server.
type attachmentRecord struct {
	Source struct {
		Server string `json:"server"`
	} `json:"source"`
	Position struct{} `json:"position"`
	Part     struct {
		ID    string `json:"id"`
		Start int    `json:"start"`
		Data  []byte `json:"data"`
	} `json:"millrace_attachment"`
}

// AttachmentID returns the name under which Attach stores data.
func AttachmentID(data []byte) string {
	sum := sha256.Sum256(data)
	return fmt.Sprintf("%x", sum[:12])
}

// Attach stores data for good, and returns its id.
func (t *Task) Attach(ctx context.Context, data []byte) (id string, err error) {
	var r attachmentRecord
	r.Source.Server, r.Part.ID = attachmentSource+t.Config.Records.Prefix, AttachmentID(data)
	for r.Part.Data = range slices.Chunk(data, attachmentPart) {
		value, _ := json.Marshal(r) // Strings and numbers always encode.
		if err := t.historyLog.Append(ctx, connect.LogRecord{Value: value}); err != nil {
			return "", fmt.Errorf("writing a list of tables to the schema history: %w", err)
		}
		r.Part.Start += len(r.Part.Data)
	}
	return r.Part.ID, nil
}

// Attachment returns what Attach has stored, or nil if the history has lost it.
func (t *Task) Attachment(ctx context.Context, id string) (data []byte, err error) {
	_, err = t.historyLog.Read(ctx, 0, func(entry connect.LogRecord) error {
		var r attachmentRecord
		if bytes.Contains(entry.Value, []byte(id)) && json.Unmarshal(entry.Value, &r) == nil && r.Part.ID == id && r.Part.Start == len(data) {
			data = append(data, r.Part.Data...)
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("reading a list of tables from the schema history: %w", err)
	}
	if AttachmentID(data) != id {
		return nil, nil
	}
	return data, nil
}
