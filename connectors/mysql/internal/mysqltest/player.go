package mysqltest

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"
)

// heartbeatInterval is shorter than the connector asks for, so that tests do not wait for an idle task's offset.
const heartbeatInterval = 20 * time.Millisecond

// player is the backend that answers from a recording.
type player struct {
	t         testing.TB
	recording *recording
	step      atomic.Int64
}

func newPlayer(t *testing.T) *player {
	r, err := readRecording(recordingPath(t))
	if err != nil {
		t.Fatalf("%v; %s", err, howToRecord(t))
	}
	p := &player{t: t, recording: r}
	p.step.Store(-1)
	return p
}

func howToRecord(t testing.TB) string {
	return fmt.Sprintf("if the scenario or the connector's SQL has changed, run: make mysql-record CASE=%q", t.Name())
}

func (p *player) exec(statements []string) error {
	next := int(p.step.Load()) + 1
	if next == len(p.recording.Steps) || !slices.Equal(p.recording.Steps[next].SQL, statements) {
		return fmt.Errorf("the recording does not go on with %.200q; %s", statements, howToRecord(p.t))
	}
	p.step.Add(1)
	return nil
}

func (p *player) login(string) (session, error) { return &playedSession{player: p}, nil }

type playedSession struct {
	*player
	// queryStep is the step of the latest query. A dump starts in that step, since the
	// client does not wait for a dump to start, and the test may have gone on meanwhile.
	queryStep int
}

func (*playedSession) close() {}

func (p *playedSession) query(text string) ([][]byte, error) {
	p.queryStep = int(p.step.Load())
	if answer := p.recording.answer(text, p.queryStep); answer != nil {
		return answer, nil
	}
	return nil, p.notRecorded(fmt.Sprintf("the query %q", text))
}

// notRecorded fails the test even if the connector would get over the lost connection.
func (p *player) notRecorded(what string) error {
	err := fmt.Errorf("the recording lacks %s; %s", what, howToRecord(p.t))
	p.t.Error(err)
	return err
}

func (p *playedSession) dump(ctx context.Context, request dumpRequest, send func([]byte) error) error {
	if failure := p.recording.Steps[p.queryStep].Answers[request.String()]; failure != nil {
		return sendAll(send, failure)
	}
	d := newDump(request, p.recording.binlogAt(p.queryStep))
	if d == nil {
		return p.notRecorded(request.String())
	}
	for tick := time.Tick(heartbeatInterval); ; {
		events := d.next(p.recording.binlogAt(int(p.step.Load())))
		if len(events) == 0 {
			events = append(events, d.heartbeat())
		}
		for _, event := range events {
			if err := send(append([]byte{mysql.OK_HEADER}, event...)); err != nil {
				return err
			}
		}
		if !request.follows {
			return send([]byte{mysql.EOF_HEADER, 0, 0, 0, 0})
		}
		select {
		case <-ctx.Done():
			return nil
		case <-tick:
		}
	}
}
