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

// authHooks fails a producer's records when the producer and a broker fail to
// authenticate each other. franz-go would keep the records and retry without a word.
type authHooks struct {
	producer     *Producer
	client       *kgo.Client
	hasConnected atomic.Bool
	once         sync.Once
}

// OnNewClient implements [kgo.HookNewClient].
func (w *authHooks) OnNewClient(client *kgo.Client) { w.client = client }

// OnBrokerConnect implements [kgo.HookBrokerConnect]. err covers TLS and SASL too.
func (w *authHooks) OnBrokerConnect(broker kgo.BrokerMetadata, _ time.Duration, _ net.Conn, err error) {
	if err != nil {
		w.check(broker, err)
	}
}

// OnBrokerRead implements [kgo.HookBrokerRead].
func (w *authHooks) OnBrokerRead(broker kgo.BrokerMetadata, key int16, _ int, _, _ time.Duration, err error) {
	switch key := kmsg.Key(key); {
	case key == kmsg.ApiVersions, key == kmsg.SASLHandshake, key == kmsg.SASLAuthenticate: // part of connecting
	case err == nil:
		w.hasConnected.Store(true)
	default:
		w.check(broker, err)
	}
}

func (w *authHooks) check(broker kgo.BrokerMetadata, err error) {
	address := addressOf(broker)
	authErr := w.producer.config.Security.Diagnose(w.client.Context(), address, err, w.hasConnected.Load())
	if authErr != nil {
		w.once.Do(func() {
			w.producer.authErr.Store(new(fmt.Errorf("broker %s: %w", address, authErr)))
			go w.producer.replaceClient() // closing the client waits for this hook
		})
	}
}

func (p *Producer) newClient() (*kgo.Client, error) {
	return kgo.NewClient(append(p.options, kgo.WithHooks(&authHooks{producer: p}))...)
}

// replaceClient fails the queued records by closing the client, which is the only safe way. Later records
// get a new client, since a broker may refuse a good login for a moment. A
// transactional producer stays closed, or it would claim its id back.
func (p *Producer) replaceClient() {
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

// authErrorBehind returns the failure of a login or of TLS that caused err, or nil.
func (p *Producer) authErrorBehind(err error) error {
	if authErr := p.authErr.Load(); authErr != nil && (errors.Is(err, kgo.ErrClientClosed) || p.config.TransactionalID != "") {
		return *authErr
	}
	return p.config.Security.Explain(err)
}
