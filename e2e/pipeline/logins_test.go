//go:build servers && long

package pipeline_test

import (
	"fmt"
	"maps"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/internal/testkit/oauthtest"
	"github.com/millrace-cdc/millrace/internal/testkit/shop"
	"github.com/millrace-cdc/millrace/internal/testkit/testcert"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

// credentialLifetime is that of each ticket and token. Within expiredFor after it, the broker has stopped taking one.
const credentialLifetime, expiredFor = 12 * time.Second, 9 * time.Second

// login is how a pipeline reaches a secured listener.
type login struct {
	brokers string
	// client holds the settings of every Kafka client, and worker further ones of the worker.
	client, worker map[string]string
	kafkaOpts      string
	// issued counts the tickets or tokens so far.
	issued func() int
	// interrupt stops their issuer until resume is called. The worker's log must then say outage.
	interrupt func() (resume func())
	outage    string
}

func TestPipelineOverKerberos(t *testing.T) {
	kdc := testenv.StartKDC(t, "MILL.TEST")
	broker := testenv.StartLoginKafka(t, kdc, oauthtest.Start(t, credentialLifetime))
	jaas := testcert.File(t, fmt.Sprintf(`KafkaClient {
		com.sun.security.auth.module.Krb5LoginModule required useKeyTab=true storeKey=true keyTab=%q principal="connect@MILL.TEST";
	};`, kdc.AddPrincipal(t, "connect", "-maxlife", credentialLifetime.String())))
	runWithLogin(t, broker, login{
		brokers:   broker.Kerberos,
		client:    map[string]string{"security.protocol": "SASL_PLAINTEXT", "sasl.kerberos.service.name": "kafka"},
		kafkaOpts: "-Djava.security.auth.login.config=" + jaas + " -Djava.security.krb5.conf=" + kdc.Config,
		issued:    func() int { return strings.Count(kdc.Log(), "}, connect@MILL.TEST for krbtgt") },
		outage:    "no KDC answers",
		interrupt: func() func() {
			kdc.Kill(t)
			return func() { kdc.Restart(t) }
		},
	})
}

func TestPipelineOverOAuth(t *testing.T) {
	const classes = "org.apache.kafka.common.security.oauthbearer."
	issuer := oauthtest.Start(t, credentialLifetime)
	broker := testenv.StartLoginKafka(t, testenv.StartKDC(t, "MILL.TEST"), issuer)
	runWithLogin(t, broker, login{
		brokers: broker.OAuth,
		client: map[string]string{
			"security.protocol": "SASL_PLAINTEXT", "sasl.mechanism": "OAUTHBEARER",
			"sasl.login.callback.handler.class": classes + "OAuthBearerLoginCallbackHandler", "sasl.oauthbearer.token.endpoint.url": issuer.URL,
			"sasl.jaas.config": fmt.Sprintf("%sOAuthBearerLoginModule required clientId=%q clientSecret=%q ssl.truststore.location=%q;",
				classes, oauthtest.ClientID, oauthtest.ClientSecret, issuer.Authority),
		},
		worker: map[string]string{"exactly.once.source.support": "enabled"},
		issued: func() int { return int(issuer.Issued.Load()) },
		outage: "cannot get a token",
		interrupt: func() func() {
			issuer.Down.Store(true)
			return func() { issuer.Down.Store(false) }
		},
	})
}

func runWithLogin(t *testing.T, broker *testenv.LoginKafka, l login) {
	p := &pipeline{dir: filepath.Join("testdata", "today"), kafka: broker.KafkaServer, store: testenv.StartMinIO(t), props: broker.WorkerProps()}
	p.store.CreateBucket(t, sinkName)
	s := p.addShop(t, "east")
	p.props["bootstrap.servers"] = l.brokers
	maps.Copy(p.props, l.worker)
	source := load(t, filepath.Join(p.dir, "source.json"), shop.Addresses{MySQL: s.DB, Kafka: l.brokers})
	source.Config["signal.enabled.channels"], source.Config["signal.kafka.bootstrap.servers"] = "kafka", l.brokers
	sink := load(t, filepath.Join(p.dir, "sink.json"), shop.Addresses{S3URL: p.store.URL})
	sink.Config["errors.tolerance"], sink.Config["errors.deadletterqueue.topic.name"] = "all", "dead"
	sink.Config["errors.deadletterqueue.topic.replication.factor"], sink.Config["topics.regex"] = 1, `east\.shop\..*|junk`
	for key, value := range l.client {
		p.props[key], p.props["producer."+key] = value, value
		sink.Config["consumer.override."+key] = value
		for _, prefix := range []string{"schema.history.internal.producer.", "schema.history.internal.consumer.", "signal.consumer."} {
			source.Config[prefix+key] = value
		}
	}
	broker.CreateTopic(t, "junk", 1)
	broker.CreateTopic(t, "east-signal", 1)
	started := time.Now()
	w := testenv.StartWorker(t, p.props, "KAFKA_OPTS="+l.kafkaOpts)
	post(t, w, source)
	p.awaitCaptured(t, w)
	post(t, w, sink)

	t.Log("rows and DDL land while credentials expire, and no task restarts")
	stopWriting := p.keepWriting(t)
	time.Sleep(credentialLifetime + expiredFor)
	p.awaitMoreObjects(t, w)
	if issued, most := l.issued(), 2+int(time.Since(started)/(credentialLifetime/2)); issued < 2 || issued > most {
		t.Errorf("the worker's clients have had %d tickets or tokens, want 2 to %d", issued, most)
	}
	if log := w.Log(); strings.Contains(log, "the task will restart") || strings.Contains(log, "login") {
		t.Errorf("an expiry has disturbed the worker:\n%s", log)
	}

	t.Log("the worker waits out an outage of the issuer that is longer than they last")
	resume := l.interrupt()
	w.AwaitLog(t, l.outage)
	time.Sleep(credentialLifetime)
	resume()
	p.awaitMoreObjects(t, w)
	stopWriting()
	p.awaitLanded(t, w)

	t.Log("commands, dead letters and signals log in too")
	command := exec.CommandContext(t.Context(), testenv.Binary(t), "hive", source.Name, sinkName, "--url", w.URL)
	command.Env = append(command.Environ(), "KAFKA_OPTS="+l.kafkaOpts)
	for key, value := range p.props {
		command.Env = append(command.Env, "CONNECT_"+strings.ToUpper(strings.ReplaceAll(key, ".", "_"))+"="+value)
	}
	// It reads the config topic and the schema history. It may exit with 1, if the sink has yet to note that the snapshot has landed.
	out, err := command.CombinedOutput()
	if !strings.Contains(string(out), "VIEW `shop_orders_latest`") {
		t.Errorf("millrace hive: %v\n%.2000s", err, out)
	}
	broker.Produce(t, &kgo.Record{Topic: "junk", Value: []byte("no JSON")})
	broker.AwaitRecords(t, "dead", 1)
	users := len(broker.ReadTopic(t, "east.shop.users"))
	broker.Produce(t, &kgo.Record{Topic: "east-signal", Key: []byte("east"), Value: []byte(`{"type":"execute-snapshot","data":{"data-collections":["shop.users"],"type":"blocking"}}`)})
	broker.AwaitRecords(t, "east.shop.users", users+1)

	shown := w.Log() + string(out) + string(w.Do(t, http.MethodGet, "/connectors?expand=status&expand=info", nil).Body)
	if strings.Contains(shown, "s3cret") || strings.Contains(shown, "eyJhbGci") {
		t.Errorf("a secret or a token is shown:\n%s", shown)
	}
	w.Terminate(t)
}
