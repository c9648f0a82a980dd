package state

import (
	"context"
	"log/slog"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/kafka"
)

// ConfigStore is the config topic. Each write returns once the worker has read
// it back. Only the group's leader may write, except where a method says otherwise.
type ConfigStore struct {
	topic
	log      *configLog
	snapshot *Snapshot
	changed  chan struct{}
	leader   leaderWriter
}

func newConfigStore(logger *slog.Logger) *ConfigStore {
	s := &ConfigStore{log: newConfigLog(), changed: make(chan struct{}, 1)}
	s.topic = topic{logger: logger, apply: s.applyRecords, singlePartition: true}
	s.snapshot = s.log.snapshot()
	return s
}

func (s *ConfigStore) applyRecords(fetched kafka.Fetched) {
	for _, r := range fetched.Records {
		if err := s.log.apply(r.Offset, string(r.Key), r.Value); err != nil {
			s.logger.Warn("ignoring a record of the config topic", "key", string(r.Key), "offset", r.Offset, "reason", err)
		}
	}
	s.snapshot = s.log.snapshot()
	select {
	case s.changed <- struct{}{}:
	default:
	}
}

// endReplay drops the requests that were made before this worker started.
func (s *ConfigStore) endReplay() { s.TakeRequests() }

// Snapshot returns the configs as far as they have been read.
func (s *ConfigStore) Snapshot() *Snapshot {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.snapshot
}

// Changed wakes its one receiver when there is a new snapshot or request.
func (s *ConfigStore) Changed() <-chan struct{} { return s.changed }

// TakeRequests returns the requests read since the last call.
func (s *ConfigStore) TakeRequests() Requests {
	s.mu.Lock()
	defer s.mu.Unlock()
	requests := s.log.requests
	s.log.requests = Requests{}
	return requests
}

// PutConnector stores a connector's config, after its target state if one is given.
func (s *ConfigStore) PutConnector(ctx context.Context, name string, config connect.Props, initial Target) error {
	var messages []*kafka.Message
	if initial != "" {
		messages = append(messages, s.targetMessage(name, initial))
	}
	return s.writeAsLeader(ctx, append(messages, s.message(keyConnector+name, propsRecord{config}))...)
}

// RemoveConnector deletes a connector.
func (s *ConfigStore) RemoveConnector(ctx context.Context, name string) error {
	return s.writeAsLeader(ctx, s.message(keyConnector+name, nil), s.message(keyTarget+name, nil))
}

// PutTasks replaces a connector's task configs.
func (s *ConfigStore) PutTasks(ctx context.Context, name string, tasks []connect.Props) error {
	messages := make([]*kafka.Message, 0, len(tasks)+1)
	for task, config := range tasks {
		messages = append(messages, s.message(keyTask+WorkID{name, task}.String(), propsRecord{config}))
	}
	return s.writeAsLeader(ctx, append(messages, s.message(keyCommit+name, commitRecord{len(tasks)}))...)
}

// PutFencedTasks records that a connector's earlier tasks have been fenced.
func (s *ConfigStore) PutFencedTasks(ctx context.Context, name string, count int) error {
	return s.writeAsLeader(ctx, s.message(keyFencing+name, fencingRecord{count}))
}

// PutSessionKey replaces the session key.
func (s *ConfigStore) PutSessionKey(ctx context.Context, key SessionKey) error {
	return s.writeAsLeader(ctx, s.message(keySessionKey, key))
}

// RequestRestart passes a restart request to every worker.
func (s *ConfigStore) RequestRestart(ctx context.Context, request RestartRequest) error {
	return s.writeAsLeader(ctx, s.message(keyRestart+request.Connector, request))
}

// PutTarget stores a connector's target state. Any worker may call it.
func (s *ConfigStore) PutTarget(ctx context.Context, name string, target Target) error {
	return s.writeAndRead(ctx, s.targetMessage(name, target))
}

// RequestLevel passes a logger's new level to every worker. Any worker may call it.
func (s *ConfigStore) RequestLevel(ctx context.Context, request LevelRequest) error {
	return s.writeAndRead(ctx, s.message(keyLogger+request.Logger, request))
}

func (s *ConfigStore) targetMessage(name string, target Target) *kafka.Message {
	record := targetRecord{State: target, StateV2: target}
	if target == TargetStopped {
		record.State = TargetPaused // for Java workers that do not know STOPPED
	}
	return s.message(keyTarget+name, record)
}

// ClaimWrites fences any earlier leader. From then on the leader's writes are
// transactions under the given id, until ReleaseWrites.
func (s *ConfigStore) ClaimWrites(ctx context.Context, transactionalID string) error {
	config := s.clients.Producer
	config.TransactionalID = transactionalID
	config.ExistingTopicsOnly = true
	return s.leader.claim(ctx, &config)
}

// ReleaseWrites undoes ClaimWrites.
func (s *ConfigStore) ReleaseWrites() { s.leader.release() }

func (s *ConfigStore) writeAsLeader(ctx context.Context, messages ...*kafka.Message) error {
	if err := s.leader.write(ctx, s.producer, messages); err != nil {
		return err
	}
	return s.ReadToEnd(ctx)
}
