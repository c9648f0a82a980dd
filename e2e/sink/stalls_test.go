//go:build servers && long

package sink

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

func TestRecordsBehindAnOpenTransactionShowInTheTrace(t *testing.T) {
	s := env{testenv.Kafka(t), testenv.MinIO(t)}
	topic := testenv.Unique("rows")
	w := testenv.StartWorker(t, s.kafka.WorkerProps())
	f := newRowProducer(t, s.kafka, 1, topic)
	f.client = s.kafka.Client(t, kgo.TransactionalID(topic), kgo.TransactionTimeout(5*time.Minute))
	check(t, f.client.BeginTransaction())
	check(t, f.produce(t, 5, 10))
	name := s.create(t, w, f, map[string]string{"tasks.max": "1"})
	awaitTrace(t, w, name, "transaction is still open")
	check(t, f.client.EndTransaction(t.Context(), kgo.TryCommit))
	s.awaitLines(t, w, name, 5)
	awaitTrace(t, w, name, "")
}
