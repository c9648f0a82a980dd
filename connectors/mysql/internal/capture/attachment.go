package capture

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/millrace-cdc/millrace/connect"
)

const (
	attachmentServerPrefix = "millrace-attachment:"
	// attachmentPartSize keeps a record well within Kafka's default limit.
	attachmentPartSize = 256 << 10
)

// Attachments stores data that is too long to repeat in every offset, such as a list of tables.
// The data goes into the schema history's topic, and offsets hold its id.
type Attachments struct {
	log    connect.Log
	server string
}

type attachmentRecord struct {
	foreignRecord
	Part struct {
		ID    string `json:"id"`
		Start int    `json:"start"`
		Data  []byte `json:"data"`
	} `json:"millrace_attachment"`
}

// NewAttachments returns the attachments of the connector with a topic.prefix.
func NewAttachments(historyLog connect.Log, prefix string) Attachments {
	return Attachments{log: historyLog, server: attachmentServerPrefix + prefix}
}

// AttachmentID returns the id under which data is stored.
func AttachmentID(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:12])
}

// Store returns the data's id once Kafka has the data.
func (a Attachments) Store(ctx context.Context, data []byte) (id string, err error) {
	var r attachmentRecord
	r.Source.Server = a.server
	r.Part.ID = AttachmentID(data)
	for part := range slices.Chunk(data, attachmentPartSize) {
		r.Part.Data = part
		value, _ := json.Marshal(r) // Strings and numbers always encode.
		if err := a.log.Append(ctx, connect.LogRecord{Value: value}); err != nil {
			return "", fmt.Errorf("writing a list of tables to the schema history: %w", err)
		}
		r.Part.Start += len(part)
	}
	return r.Part.ID, nil
}

// Load returns the data with an id, or nil if the schema history has lost any of it.
func (a Attachments) Load(ctx context.Context, id string) (data []byte, err error) {
	_, err = a.log.Read(ctx, 0, func(entry connect.LogRecord) error {
		var r attachmentRecord
		isPart := bytes.Contains(entry.Value, []byte(id)) && json.Unmarshal(entry.Value, &r) == nil && r.Part.ID == id
		if isPart && r.Part.Start == len(data) {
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
