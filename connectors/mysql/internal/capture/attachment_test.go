package capture

import (
	"bytes"
	"context"
	"errors"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connect/connecttest"
)

func TestAttachmentsAreWholeOrMissing(t *testing.T) {
	log, err := connecttest.NewEnv().Logs.OpenLog(t.Context(), connect.LogConfig{Topic: "history"})
	if err != nil {
		t.Fatal(err)
	}
	data := bytes.Repeat([]byte("x"), attachmentPartSize+1)
	interrupted := NewAttachments(&failingLog{Log: log, appendsLeft: 1}, "shop")
	if _, err := interrupted.Store(t.Context(), data); err == nil {
		t.Fatal("a failed write was not reported")
	}
	attachments := NewAttachments(log, "shop")
	if got, err := attachments.Load(t.Context(), AttachmentID(data)); got != nil || err != nil {
		t.Fatalf("half an attachment loads as %d bytes, %v", len(got), err)
	}
	id, err := attachments.Store(t.Context(), data)
	if err != nil {
		t.Fatal(err)
	}
	if got, err := attachments.Load(t.Context(), id); !bytes.Equal(got, data) {
		t.Errorf("after a second attempt it loads as %d bytes, %v", len(got), err)
	}
}

type failingLog struct {
	connect.Log
	appendsLeft int
}

func (l *failingLog) Append(ctx context.Context, records ...connect.LogRecord) error {
	if l.appendsLeft == 0 {
		return errors.New("no broker")
	}
	l.appendsLeft--
	return l.Log.Append(ctx, records...)
}
