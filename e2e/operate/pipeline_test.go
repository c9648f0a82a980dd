//go:build servers && (long || deploy)

package operate

import (
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
	"github.com/millrace-cdc/millrace/internal/testkit/shop"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

// pipeline is the example connectors, with a MySQL server and a bucket of their own.
type pipeline struct {
	orders       *shop.Shop
	store        *testenv.S3Server
	source, sink shop.Connector
	// addresses are those of Kafka, MySQL and the store.
	addresses []string
}

// startPipeline starts the servers. prefix keeps the topics and the consumer group apart from those of another pipeline.
func startPipeline(t *testing.T, kafkaAddr, prefix string) *pipeline {
	t.Helper()
	db, store := testenv.StartMySQL(t), testenv.StartMinIO(t)
	store.CreateBucket(t, "warehouse")
	orders, err := shop.Create(t.Context(), db.Server(), prefix, 2, 500, 1)
	at := shop.Addresses{MySQL: db.Server(), Kafka: kafkaAddr, S3URL: store.URL}
	source, sourceErr := shop.LoadConnector(examples+"mysql-source.json", at, `mysql"`, prefix+`"`)
	sink, sinkErr := shop.LoadConnector(examples+"s3-sink.json", at, `"mysql\\`, `"`+prefix+`\\`, `interval.ms": "10000"`, `interval.ms": "2000"`)
	check(t, errors.Join(err, sourceErr, sinkErr))
	sink.Config["consumer.override.group.id"] = prefix
	return &pipeline{orders, store, source, sink, []string{kafkaAddr, db.Addr(), strings.TrimPrefix(store.URL, "http://")}}
}

// run creates the connectors, and lands the snapshot and some changes.
func (p *pipeline) run(t *testing.T, api servers.REST) {
	t.Helper()
	for _, c := range []shop.Connector{p.source, p.sink} {
		// A worker forwards to a leader that has just stopped, until its next heartbeat.
		testenv.Eventually(t, func() error {
			return api.Call(t.Context(), http.MethodPut, "/connectors/"+c.Name+"/config", c.Config, nil)
		})
	}
	p.awaitLanded(t)
	check(t, errors.Join(p.orders.Transact(), p.orders.InsertEverywhere()))
	p.awaitLanded(t)
}

// awaitLanded waits until the bucket has every change.
func (p *pipeline) awaitLanded(t *testing.T) {
	t.Helper()
	testenv.Eventually(t, func() error {
		landed, err := shop.ReadObjects(p.store.Objects(t, "warehouse"))
		return errors.Join(err, p.orders.Verify(landed))
	})
}
