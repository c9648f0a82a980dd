package kafka

import (
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/connect"
)

const outageLogInterval = 30 * time.Second

// fetchHooks learns of the errors and empty batches that franz-go handles without telling its caller.
type fetchHooks struct {
	Fetcher
	fail func(error)
	// emptied holds the partitions whose last batch had no records, each with its broker's id.
	emptied sync.Map

	mu         sync.Mutex
	lastLogged time.Time
}

// OnBrokerConnect implements [kgo.HookBrokerConnect]. err covers TLS and SASL too.
func (w *fetchHooks) OnBrokerConnect(broker kgo.BrokerMetadata, _ time.Duration, _ net.Conn, err error) {
	if authErr := w.Config.Security.Explain(err); authErr != nil {
		w.fail(fmt.Errorf("broker %s: %w", addressOf(broker), authErr))
	} else if errors.As(err, new(*kgo.ErrFirstReadEOF)) { // its text blames TLS, but these settings have worked
		w.reportTransient(fmt.Errorf("broker %s hangs up", addressOf(broker)))
	} else if err != nil {
		w.reportTransient(fmt.Errorf("broker %s: %w", addressOf(broker), err))
	}
}

// OnFetchBatchRead implements [kgo.HookFetchBatchRead].
func (w *fetchHooks) OnFetchBatchRead(broker kgo.BrokerMetadata, topic string, partition int32, batch kgo.FetchBatchMetrics) {
	if batch.NumRecords == 0 && batch.CompressedBytes == 0 {
		w.emptied.Store(connect.TopicPartition{Topic: topic, Partition: partition}, broker.NodeID)
	}
}

func (w *fetchHooks) reportTransient(err error) {
	if isFromClosing(err) {
		return
	}
	if w.OnTransientError != nil {
		w.OnTransientError(err)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if time.Since(w.lastLogged) > outageLogInterval {
		w.lastLogged = time.Now()
		w.Logger.Warn("cannot read from Kafka; retrying", "error", err)
	}
}
