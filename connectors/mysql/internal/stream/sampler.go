package stream

import (
	"context"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/server"
)

const sampleInterval = time.Second

// sampler pairs the server's time with the end of its binlog, for the watermark. It has a
// goroutine and a connection of its own.
type sampler struct {
	env      *connect.TaskEnv
	server   *server.Server
	feed     *sampleFeed
	channels replicationChannels
}

func (s *sampler) run(ctx context.Context) error {
	conn, err := s.server.Dial(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	reportedObstacle, endWait := "", func() {}
	defer func() { endWait() }()
	tick := time.Tick(sampleInterval)
	for {
		before, obstacle, err := s.safeTime(conn)
		if err != nil {
			return err
		}
		if obstacle != reportedObstacle {
			endWait()
			reportedObstacle = obstacle
			endWait = func() {}
			if obstacle != "" {
				endWait = s.env.Waiting(obstacle + ". Until then the watermark stands")
			}
		}
		head, err := s.server.Head(conn)
		if err != nil {
			return err
		}
		if obstacle == "" && len(s.feed.samples) < maxSamples {
			s.feed.samples <- sample{before, head}
		}
		select {
		case <-ctx.Done():
			return nil
		case <-tick:
		}
	}
}

// safeTime returns a time such that every change dated before it is in the binlog already.
// If no such time is known, obstacle says what the sampler is waiting for.
func (s *sampler) safeTime(conn *server.Conn) (safe time.Time, obstacle string, err error) {
	now, err := conn.Now()
	if err != nil {
		return now, "", err
	}
	replication, err := s.server.Replication(conn)
	var timeout time.Duration
	if err == nil && len(replication.Received) > 0 {
		timeout, err = conn.ReplicaTimeout()
	}
	silence := s.channels.longestSilence(now, replication.Received, timeout+sampleInterval)
	safe = now.Add(-max(replication.Delay, silence))
	if err != nil || s.server.DatesByCommit() {
		return safe, replication.Unknown, err
	}
	// This server dates a change by the second in which its statement began, however late it commits.
	oldestOpen, err := conn.Number("SELECT COALESCE(MAX(TIMESTAMPDIFF(SECOND, trx_started, " +
		"CONVERT_TZ(NOW(), @@time_zone, 'SYSTEM'))), 0) + 1 FROM information_schema.innodb_trx WHERE trx_lock_structs > 0")
	s.feed.coversOpenTransactions.Store(err == nil)
	if err != nil && !connect.IsRetriable(err) {
		s.env.WarnOnce("the watermark cannot wait for open transactions, whose rows are then dated later; run GRANT PROCESS ON *.* TO " + s.server.Account)
		err = nil
	}
	return safe.Add(-time.Duration(max(oldestOpen, 1)) * time.Second).Truncate(time.Second), replication.Unknown, err
}

// replicationChannels tracks how long a replica has received nothing from its sources. A replica
// whose connection is dead reports no delay until its network timeout closes that connection.
type replicationChannels struct {
	lastSample time.Time
	// unchangedSince maps each channel's received position to a time before the channel reached it.
	unchangedSince map[string]time.Time
}

// longestSilence takes each channel's received position, and returns the longest time for which
// one of them may have been cut off unnoticed.
func (c *replicationChannels) longestSilence(now time.Time, received []string, timeout time.Duration) (silence time.Duration) {
	unchangedSince := map[string]time.Time{}
	for _, at := range received {
		since, unchanged := c.unchangedSince[at]
		if !unchanged {
			since = c.lastSample
		}
		unchangedSince[at] = since
		silence = max(silence, min(now.Sub(since), timeout))
	}
	c.lastSample = now
	c.unchangedSince = unchangedSince
	return silence
}
