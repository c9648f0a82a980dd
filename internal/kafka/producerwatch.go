package kafka

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// refusalWatch fails a producer's records when a broker refuses its credentials
// or the other way round. franz-go would keep them and retry in silence.
type refusalWatch struct {
	producer   *Producer
	client     *kgo.Client
	haveWorked atomic.Bool
	once       sync.Once
}

// OnNewClient implements [kgo.HookNewClient].
func (w *refusalWatch) OnNewClient(client *kgo.Client) { w.client = client }

// OnBrokerConnect implements [kgo.HookBrokerConnect]. err covers TLS and SASL too.
func (w *refusalWatch) OnBrokerConnect(broker kgo.BrokerMetadata, _ time.Duration, _ net.Conn, err error) {
	if err != nil {
		w.check(broker, err)
	}
}

// OnBrokerRead implements [kgo.HookBrokerRead].
func (w *refusalWatch) OnBrokerRead(broker kgo.BrokerMetadata, key int16, _ int, _, _ time.Duration, err error) {
	switch key := kmsg.Key(key); {
	case key == kmsg.ApiVersions, key == kmsg.SASLHandshake, key == kmsg.SASLAuthenticate: // part of connecting
	case err == nil:
		w.haveWorked.Store(true)
	default:
		w.check(broker, err)
	}
}

func (w *refusalWatch) check(broker kgo.BrokerMetadata, err error) {
	address := addressOf(broker)
	if refusal := w.producer.config.Security.Diagnose(w.client.Context(), address, err, w.haveWorked.Load()); refusal != nil {
		w.once.Do(func() {
			w.producer.refusal.Store(new(fmt.Errorf("broker %s: %w", address, refusal)))
			go w.producer.startAfresh() // closing the client waits for this hook
		})
	}
}

func (p *Producer) newClient() (*kgo.Client, error) {
	return kgo.NewClient(append(p.options, kgo.WithHooks(&refusalWatch{producer: p}))...)
}

// startAfresh fails what is queued, which only closing does safely. Later records
// get a new client, since a broker may refuse a good login for a moment. A
// transactional producer stays closed, or it would claim its id back.
func (p *Producer) startAfresh() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return
	}
	p.client.Close()
	_ = p.client.Flush(context.Background()) // the old client's callbacks must not overlap the new one's
	if p.config.TransactionalID == "" {
		p.client, _ = p.newClient() // these options have been accepted before
	}
}

// refusedFor returns the refusal that err came from, or nil.
func (p *Producer) refusedFor(err error) error {
	if refusal := p.refusal.Load(); refusal != nil && (errors.Is(err, kgo.ErrClientClosed) || p.config.TransactionalID != "") {
		return *refusal
	}
	return p.config.Security.Explain(err)
}
