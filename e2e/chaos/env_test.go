//go:build servers && long

package chaos

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/internal/testkit/icebergdev"
	"github.com/millrace-cdc/millrace/internal/testkit/servers"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// env is the servers, which all seeds share. Workers reach each through a relay, and the test reaches them directly.
type env struct {
	brokers      []*servers.Kafka
	brokerLinks  []*testenv.Relay
	brokerProxys []*brokerProxy
	admin        *kadm.Client

	primary, replica *servers.MySQL
	mysqlLink        *testenv.Relay

	store     *testenv.S3Server
	storeLink *testenv.Relay

	catalogURL  string
	catalogLink *testenv.Relay

	// storeFault and catalogFault are how the proxies of the two answer.
	storeFault, catalogFault atomic.Int32
}

// The ways in which a proxy answers. Each fault spares a quarter of the requests.
const (
	proxyWorks = iota
	proxyErrs
	proxyLosesReplies
)

func startEnv(t *testing.T) *env {
	t.Helper()
	s := &env{store: testenv.StartMinIO(t)}
	s.startKafka(t)
	s.primary, s.replica = testenv.StartMySQL(t).Server(), testenv.StartMySQL(t).Server()
	check(t, follow(t.Context(), s.replica, s.primary))
	s.mysqlLink = testenv.StartRelay(t, s.primary.Addr())

	s.storeLink = startFaultyLink(t, s.store.URL, &s.storeFault)

	s.store.CreateBucket(t, "lake")
	s.catalogURL = icebergdev.StartOn(t, s.store.URL, "s3://lake/warehouse")["uri"]
	s.catalogLink = startFaultyLink(t, s.catalogURL, &s.catalogFault)
	return s
}

// startFaultyLink puts a proxy and a relay before an HTTP server.
func startFaultyLink(t *testing.T, serverURL string, fault *atomic.Int32) *testenv.Relay {
	t.Helper()
	target, err := url.Parse(serverURL)
	check(t, err)
	proxy := httptest.NewServer(faultyProxy(target, fault))
	t.Cleanup(proxy.Close)
	return testenv.StartRelay(t, proxy.Listener.Addr().String())
}

func (s *env) startKafka(t *testing.T) {
	t.Helper()
	for range 3 {
		s.brokerLinks = append(s.brokerLinks, testenv.StartRelay(t, ""))
	}
	var err error
	s.brokers, err = servers.StartKafkaCluster(t.Context(), strings.Split(s.bootstrap(), ","), map[string]string{
		"log.cleaner.backoff.ms": "500", "offsets.topic.num.partitions": "3", "transaction.state.log.num.partitions": "3",
		"broker.heartbeat.interval.ms": "500", "broker.session.timeout.ms": "5000",
	})
	check(t, err)
	for i, broker := range s.brokers {
		t.Cleanup(func() { check(t, broker.Close()) })
		s.brokerProxys = append(s.brokerProxys, startBrokerProxy(t, broker.Listeners[servers.Relayed]))
		s.brokerLinks[i].PointAt(s.brokerProxys[i].address)
	}
	client, err := kgo.NewClient(kgo.SeedBrokers(s.directAddresses()...), kgo.MetadataMinAge(100*time.Millisecond))
	check(t, err)
	t.Cleanup(client.Close)
	s.admin = kadm.NewClient(client)
}

func (s *env) directAddresses() (addresses []string) {
	for _, broker := range s.brokers {
		addresses = append(addresses, broker.Addr)
	}
	return addresses
}

// addPartitions retries while a broker is down, since the others may be too few for the replicas.
func (s *env) addPartitions(ctx context.Context, topic string, total int) error {
	return servers.Poll(ctx, recoveryTimeout, func() error {
		grown, err := s.admin.UpdatePartitions(ctx, total, topic)
		if err = errors.Join(err, grown.Error()); errors.Is(err, kerr.InvalidPartitions) { // an earlier attempt's reply was lost
			return nil
		}
		return err
	})
}

func (s *env) bootstrap() string {
	var addresses []string
	for _, link := range s.brokerLinks {
		addresses = append(addresses, link.Addr())
	}
	return strings.Join(addresses, ",")
}

// awaitReplicas waits until losing another broker loses no acknowledged record.
func (s *env) awaitReplicas(ctx context.Context) error {
	return servers.Poll(ctx, recoveryTimeout, func() error {
		topics, err := s.admin.ListTopicsWithInternal(ctx)
		topics.EachPartition(func(p kadm.PartitionDetail) {
			if len(p.ISR) < len(p.Replicas) {
				err = fmt.Errorf("%s-%d has only the replicas %v in sync", p.Topic, p.Partition, p.ISR)
			}
		})
		return err
	})
}

func follow(ctx context.Context, replica, primary *servers.MySQL) error {
	return replica.Exec(ctx, fmt.Sprintf("CHANGE REPLICATION SOURCE TO SOURCE_HOST='%s', SOURCE_PORT=%d, SOURCE_USER='root', "+
		"SOURCE_AUTO_POSITION=1, SOURCE_CONNECT_RETRY=1, SOURCE_RETRY_COUNT=1000", primary.Host, primary.Port), "START REPLICA")
}

// promote kills the primary once the replica has all that it committed, and makes it the new primary's replica.
func (s *env) promote(ctx context.Context) error {
	_, executed, err := s.primary.Query(ctx, "SELECT @@gtid_executed")
	if err != nil {
		return err
	}
	_, late, err := s.replica.Query(ctx, fmt.Sprintf("SELECT WAIT_FOR_EXECUTED_GTID_SET('%s', %f)", executed[0][0], recoveryTimeout.Seconds()))
	if err != nil || late[0][0] != "0" {
		return errors.Join(errors.New("the replica does not catch up"), err)
	}
	s.primary.Kill()
	s.primary, s.replica = s.replica, s.primary
	s.mysqlLink.PointAt(s.primary.Addr())
	if err := errors.Join(s.primary.Exec(ctx, "STOP REPLICA", "RESET REPLICA ALL"), s.replica.Restart(ctx)); err != nil {
		return err
	}
	return follow(ctx, s.replica, s.primary)
}

func faultyProxy(target *url.URL, current *atomic.Int32) http.Handler {
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch fault := current.Load(); {
		case fault == proxyWorks || rand.IntN(4) == 0:
			proxy.ServeHTTP(w, r)
		case fault == proxyErrs:
			http.Error(w, "<Error><Code>SlowDown</Code></Error>", http.StatusServiceUnavailable)
		default:
			proxy.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		}
	})
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
