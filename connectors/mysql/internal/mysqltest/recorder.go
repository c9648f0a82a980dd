//go:build record

package mysqltest

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/go-mysql-org/go-mysql/client"
	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

// recorder is the backend that passes everything on to a real server, and keeps the answers.
type recorder struct {
	db      *testenv.MySQLServer
	root    *client.Conn
	dataDir string

	// mu is held while a statement or a query runs, so that each answer belongs to one step.
	mu        sync.Mutex
	recording recording
	dumps     []realDump
}

// realDump is what the server sent for a request in a step.
type realDump struct {
	request dumpRequest
	step    int
	events  [][]byte
}

func newRecorder(t *testing.T, db *testenv.MySQLServer) *recorder {
	return &recorder{db: db, root: db.Conn(t), dataDir: db.Query(t, "SELECT @@datadir")[0][0]}
}

func (r *recorder) exec(statements []string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.recording.Steps) > 0 {
		if err := r.copyBinlog(); err != nil {
			return err
		}
	}
	r.recording.Steps = append(r.recording.Steps, step{SQL: statements, Answers: map[string][][]byte{}})
	for _, statement := range statements {
		if _, err := r.root.Execute(statement); err != nil {
			return fmt.Errorf("%.200s: %w", statement, err)
		}
	}
	return nil
}

// copyBinlog notes the server's files as the latest step ends.
func (r *recorder) copyBinlog() error {
	index, err := os.ReadFile(filepath.Join(r.dataDir, "binlog.index"))
	if err != nil {
		return err
	}
	rec := &r.recording
	for path := range bytes.FieldsSeq(index) {
		file := binlogFile{Name: filepath.Base(string(path))}
		file.Content, err = os.ReadFile(filepath.Join(r.dataDir, file.Name))
		if err != nil {
			return err
		}
		const flagFileInUse = 1 // The server clears it as it sends the file, and when it closes it.
		file.Content[firstEvent+flagsOffset] &^= flagFileInUse
		i := slices.IndexFunc(rec.Files, func(f binlogFile) bool { return f.Name == file.Name && bytes.HasPrefix(file.Content, f.Content) })
		if i < 0 {
			i = len(rec.Files)
			rec.Files = append(rec.Files, file)
		}
		file.ID = i
		rec.Files[i] = file
		last := &rec.Steps[len(rec.Steps)-1]
		last.Binlog = append(last.Binlog, fileSize{i, len(file.Content)})
	}
	return nil
}

// finish completes the recording, and checks that a replay would send the events that the server sent.
func (r *recorder) finish() error {
	if err := r.copyBinlog(); err != nil {
		return err
	}
	for _, sent := range r.dumps {
		d := newDump(sent.request, r.recording.binlogAt(sent.step))
		var replayed [][]byte
		for step := sent.step; d != nil && step < len(r.recording.Steps); step++ {
			replayed = append(replayed, d.next(r.recording.binlogAt(step))...)
		}
		got, want := comparableParts(replayed), comparableParts(sent.events)
		for i := range want { // The reader may have left before the end.
			if i == len(got) || got[i] != want[i] {
				return fmt.Errorf("a replay of %s would differ from the server's dump from event %d on:\n got %.80x\nwant %.80x",
					sent.request, i, got[i:min(i+1, len(got))], want[i])
			}
		}
	}
	return nil
}

// comparableParts leaves out the events that only report progress, since timing decides on them,
// and the body of a format description, where the server blanks its start time in some dumps.
func comparableParts(events [][]byte) (parts []string) {
	const formatDescriptionEvent = 15
	for _, event := range events {
		switch kind := event[typeOffset]; {
		case kind == heartbeatEvent, kind == gtidListEvent && event[flagsOffset]&flagArtificial != 0:
		case kind == formatDescriptionEvent:
			parts = append(parts, string(event[:headerSize]))
		default:
			parts = append(parts, string(event))
		}
	}
	return parts
}

func (r *recorder) login(user string) (session, error) {
	password := map[string]string{r.db.User: r.db.Password, limitedUser: limitedPassword}[user]
	conn, err := client.ConnectWithTimeout(r.db.Addr(), user, password, "", time.Minute, func(conn *client.Conn) error {
		conn.UnsetCapability(mysql.CLIENT_QUERY_ATTRIBUTES) // as the connector does
		conn.UnsetCapability(mysql.CLIENT_DEPRECATE_EOF)
		return conn.SetCollation("utf8mb4_general_ci")
	})
	return &recordedSession{recorder: r, conn: conn}, err
}

type recordedSession struct {
	*recorder
	conn *client.Conn
	// queryStep is the step of the latest query, in which a dump counts as started.
	queryStep int
}

func (s *recordedSession) close() { _ = s.conn.Close() }

func (s *recordedSession) send(command []byte) error {
	s.conn.ResetSequence()
	return s.conn.WritePacket(append(make([]byte, 4), command...))
}

func isEOF(packet []byte) bool { return packet[0] == mysql.EOF_HEADER && len(packet) < 9 }

func (s *recordedSession) query(text string) (answer [][]byte, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.send(append([]byte{mysql.COM_QUERY}, text...)); err != nil {
		return nil, err
	}
	for eofs := 0; eofs < 2; { // One ends the column definitions, and one the rows.
		packet, err := s.conn.ReadPacket()
		if err != nil {
			return nil, err
		}
		answer = append(answer, packet)
		if packet[0] == mysql.ERR_HEADER || packet[0] == mysql.OK_HEADER && len(answer) == 1 {
			break
		}
		if isEOF(packet) {
			eofs++
		}
	}
	s.queryStep = len(s.recording.Steps) - 1
	if answers := s.recording.Steps[s.queryStep].Answers; answers[text] == nil {
		answers[text] = answer
	}
	return answer, nil
}

func (s *recordedSession) dump(ctx context.Context, request dumpRequest, send func([]byte) error) error {
	defer context.AfterFunc(ctx, func() { _ = s.conn.Conn.Conn.Close() })()
	sent := realDump{request: request, step: s.queryStep}
	var packets [][]byte
	failed := false
	err := s.send(request.command)
	for ended := false; err == nil && !ended; {
		var packet []byte
		packet, err = s.conn.ReadPacket()
		if err != nil {
			break
		}
		packets = append(packets, packet)
		failed = packet[0] == mysql.ERR_HEADER
		ended = failed || isEOF(packet)
		if !ended {
			sent.events = append(sent.events, packet[1:])
		}
		err = send(packet)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if failed {
		s.recording.Steps[sent.step].Answers[request.String()] = packets
	} else {
		s.dumps = append(s.dumps, sent)
	}
	return err
}
