//go:build servers && deploy

package operate

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/internal/testkit/oauthtest"
	"github.com/millrace-cdc/millrace/internal/testkit/servers"
	"github.com/millrace-cdc/millrace/internal/testkit/testcert"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

const adminLogin = "admin:" + adminPassword + "@"

func TestPods(t *testing.T) {
	programs, err := servers.KubernetesPrograms(t.Context())
	_, kafkaErr := servers.KafkaJars(t.Context())
	_, mysqlErr := servers.MySQLProgram(t.Context(), servers.DefaultMySQLVersion)
	_, minioErr := servers.MinIOProgram(t.Context())
	_, kerberosErr := servers.KinitProgram(t.Context())
	check(t, errors.Join(err, kafkaErr, mysqlErr, minioErr, kerberosErr, servers.InstallContainerPrograms(t.Context())))
	// With process ids of its own, the test takes every container with it when it ends.
	if !testenv.Isolated(t, "unshare", "--pid", "--fork", "--kill-child", "--mount-proc") {
		return
	}
	t.Setenv("CGO_ENABLED", "0") // The image has no C library.
	image, err := servers.BuildImage(t.Context(), t.TempDir(), "../../Dockerfile", testenv.Binary(t))
	check(t, err)
	tmp, err := os.Stat(image.Root + "/tmp")
	check(t, err)
	check(t, differ("the mode of the image's /tmp", tmp.Mode().String(), "dtrwxrwxrwx"))
	kubernetes, err := servers.StartKubernetes(t.Context())
	check(t, err)
	t.Cleanup(func() { check(t, kubernetes.Close()) })
	c := &cluster{kubeconfig: kubernetes.Kubeconfig, programs: programs, image: image}
	kafka := testenv.StartSecureKafka(t, nil)

	t.Run("the API server accepts every option of the chart", func(t *testing.T) { testOptions(t, c.newNamespace(t, "options")) })
	t.Run("the example runs the pipeline", func(t *testing.T) { testExample(t, c.newNamespace(t, "example"), kafka.KafkaServer) })
	t.Run("the chart logs in with Kerberos", func(t *testing.T) { testKerberos(t, c.newNamespace(t, "kerberos")) })
	t.Run("the chart loses no row from install to uninstall", func(t *testing.T) { testChart(t, c.newNamespace(t, "data"), kafka) })
}

func testOptions(t *testing.T, ns *namespace) {
	// The definition only names the kind, so the server does not check a PodMonitor's fields.
	ns.kubectl(t, "create", "--filename", testcert.File(t, `{"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
		"metadata": {"name": "podmonitors.monitoring.coreos.com"},
		"spec": {"group": "monitoring.coreos.com", "scope": "Namespaced", "names": {"kind": "PodMonitor", "plural": "podmonitors"}, "versions": [
			{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}}}]}}`))
	ns.kubectl(t, "wait", "--for=condition=Established", "--timeout=90s", "crd/podmonitors.monitoring.coreos.com")
	var ofTheGuide []string
	for _, block := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(read(t, kubernetesGuide), -1) {
		ofTheGuide = append(ofTheGuide, "--values", testcert.File(t, block[1]))
	}
	others := []string{"--values", "testdata/other-values.yaml"}
	for _, values := range [][]string{nil, ofTheGuide, others} {
		manifests := ns.helm(t, append([]string{"template", "millrace", chart, "--kube-version=1.34"}, values...)...)
		ns.kubectl(t, "create", "--dry-run=server", "--validate=strict", "--filename", testcert.File(t, manifests))
	}
}

func testExample(t *testing.T, ns *namespace, kafka *testenv.KafkaServer) {
	p := startPipeline(t, kafka.Addr, "example")
	ns.kubectl(t, "create", "secret", "generic", "millrace", "--from-literal=mysql-password="+servers.MySQLPassword)
	ns.kubectl(t, "create", "secret", "generic", "millrace-accounts", "--from-literal=accounts=admin="+adminPassword)
	local := strings.NewReplacer("kafka:9092", kafka.Addr, `value: "3"`, `value: "1"`, "replicas: 3", "replicas: 1", "768Mi", "256Mi", "512Mi", "256Mi")
	ns.kubectl(t, "apply", "--validate=strict", "--filename", testcert.File(t, local.Replace(read(t, examples+"kubernetes.yaml"))))
	n := &node{kubernetes: ns, reachable: p.addresses, running: map[string]*runningPod{}}
	n.settle(t, 1)
	worker := n.pods()[0]
	checkLogin(t, n.api(worker, ""), "/health", "/metrics")
	n.checkConfinement(t, worker, 256<<20)
	p.source.Config["database.password"] = "${dir:/etc/millrace/secrets:mysql-password}"
	p.run(t, n.api(worker, adminLogin))
	for line := range strings.Lines(worker.process.Log()) {
		var entry map[string]any
		err := json.Unmarshal([]byte(line), &entry)
		if err != nil || entry["action"] == nil && (entry["connector"] == nil) != (entry["task"] == nil) {
			t.Errorf("a log line is not JSON with both connector and task: %s", line)
		}
	}
	ns.kubectl(t, "delete", "deployment", "millrace")
	n.settle(t, 0)
}

// guideValues returns Helm's flag for the values that the guide shows.
func guideValues(t *testing.T, containing string) string {
	t.Helper()
	return "--values=" + testcert.File(t, codeBlock(t, kubernetesGuide, containing))
}

// The pod is ready only once its worker has joined the group, and it can reach only the broker's Kerberos listener.
func testKerberos(t *testing.T, ns *namespace) {
	kdc := testenv.StartKDC(t, "EXAMPLE.COM")
	kafka := testenv.StartLoginKafka(t, kdc, oauthtest.Start(t, time.Hour))
	ns.kubectl(t, "create", "configmap", "kerberos", "--from-file="+kdc.Config)
	ns.kubectl(t, "create", "secret", "generic", "keytabs", "--from-file=millrace.keytab="+kdc.AddPrincipal(t, "millrace"))
	ns.kubectl(t, "create", "secret", "generic", "millrace-accounts", "--from-literal=accounts=admin="+adminPassword)
	ns.helm(t, "install", "millrace", chart, guideValues(t, "GSSAPI"), "--set=replicas=1,replicationFactor=1,bootstrapServers="+kafka.Kerberos)
	n := &node{kubernetes: ns, reachable: []string{kdc.Addr, kafka.Kerberos}, running: map[string]*runningPod{}}
	n.settle(t, 1)
	ns.helm(t, "uninstall", "millrace")
	n.settle(t, 0)
}

func testChart(t *testing.T, ns *namespace, kafka *testenv.SecureKafka) {
	n := &node{kubernetes: ns, reachable: []string{kafka.Addr}, running: map[string]*runningPod{}}
	notes := ns.helm(t, "install", "millrace", chart, "--set=replicas=2,replicationFactor=1,bootstrapServers="+kafka.Addr)
	if !strings.Contains(notes, "create secret generic millrace-accounts") {
		t.Errorf("the notes do not ask for the accounts:\n%s", notes)
	}
	ns.kubectl(t, "create", "secret", "generic", "millrace-accounts", "--from-literal=accounts=admin="+adminPassword)
	n.settle(t, 2)
	checkLogin(t, n.api(n.pods()[0], ""), "/health")

	t.Log("Turn on TLS and the login to Kafka. New pods cannot reach the broker's open listener.")
	p := startPipeline(t, kafka.Listeners["SASL_SSL"], "mysql")
	n.reachable, n.tls = p.addresses, createCertificate(t, ns)
	ns.kubectl(t, "create", "secret", "generic", "mysql", "--from-literal=password="+servers.MySQLPassword)
	ns.kubectl(t, "create", "secret", "generic", "kafka", "--from-literal=jaas="+testenv.KafkaJAAS+"\n", "--from-literal=ca.crt="+kafka.Authority.ChainPEM())
	upgrade := []string{"upgrade", "millrace", chart, "--reuse-values"}
	ns.helm(t, append(upgrade, guideValues(t, "secret: millrace-tls"), guideValues(t, "SCRAM-SHA-512"), "--set=bootstrapServers="+p.addresses[0])...)
	n.settle(t, 2)
	p.source.Config["database.password"] = "${dir:/etc/millrace/secrets/mysql:password}"
	for _, setting := range regexp.MustCompile(`(?m)^  (\S+): (.*)`).FindAllStringSubmatch(codeBlock(t, kubernetesGuide, "SCRAM-SHA-512"), -1) {
		p.source.Config["schema.history.internal.producer."+setting[1]] = setting[2]
		p.source.Config["schema.history.internal.consumer."+setting[1]] = setting[2]
	}
	p.run(t, n.api(n.pods()[0], adminLogin))
	checkCluster(t, n)

	t.Log("Upgrade, scale, evict and roll back, while rows change.")
	stopWriting := keepWriting(t, p.orders)
	ns.helm(t, append(upgrade, "--set=resources.limits.memory=300Mi,resources.requests.memory=300Mi")...)
	n.settle(t, 2)
	n.checkConfinement(t, n.pods()[0], 300<<20)
	ns.helm(t, append(upgrade, "--set=replicas=3")...)
	n.settle(t, 3)
	checkDisruptionBudget(t, n)
	n.settle(t, 3)
	ns.helm(t, "rollback", "millrace", "2")
	n.settle(t, 2)
	n.checkConfinement(t, n.pods()[0], 768<<20)
	checkCluster(t, n)
	stopWriting()
	p.awaitLanded(t)

	_, command, _ := strings.Cut(codeBlock(t, kubernetesGuide, "kubectl exec"), " -- ")
	runc := ns.cluster.image.Runc("exec", n.pods()[0].name)
	if out := run(t, nil, "sh", append([]string{"-c", `echo admin:` + adminPassword + ` | "$@" ` + command, "sh"}, runc...)...); !strings.Contains(out, "shop_orders") {
		t.Errorf("verify prints: %s", out)
	}

	visible := ns.kubectl(t, "get", "configmaps,deployments", "--output=yaml") + ns.helm(t, "get", "all", "millrace")
	if strings.Contains(visible, adminPassword) || strings.Contains(visible, "PRIVATE KEY") {
		t.Errorf("a secret is outside the Secrets:\n%s", visible)
	}
	ns.helm(t, "uninstall", "millrace")
	n.settle(t, 0)
	check(t, differ("what is left", ns.kubectl(t, "get", "all,configmaps,serviceaccounts,pdb", "--selector=app.kubernetes.io/name", "--output=name"), ""))
}

// createCertificate stores a certificate that names only the Service, and returns a client's config for it.
func createCertificate(t *testing.T, ns *namespace) *tls.Config {
	t.Helper()
	config, authority := &tls.Config{ServerName: "millrace." + ns.name + ".svc", RootCAs: x509.NewCertPool()}, testcert.NewAuthority(t, "pods")
	config.RootCAs.AddCert(authority.Chain[0])
	issued := authority.Issue(t, testcert.Request{Name: "millrace", Hosts: []string{config.ServerName}})
	ns.kubectl(t, "create", "secret", "generic", "millrace-tls",
		"--from-literal=tls.crt="+issued.ChainPEM(), "--from-literal=tls.key="+issued.KeyPEM(t), "--from-literal=ca.crt="+authority.ChainPEM())
	return config
}

// checkCluster checks that two workers gossip, pass requests to each other over TLS, and are behind the Service.
func checkCluster(t *testing.T, n *node) {
	t.Helper()
	selector := n.kubernetes.kubectl(t, "get", "service/millrace", "--output=go-template={{range $k, $v := .spec.selector}},{{$k}}={{$v}}{{end}}")
	selected := n.kubernetes.kubectl(t, "get", "pods", "--selector="+selector[1:], "--output=name")
	for _, worker := range n.pods() {
		check(t, errors.Join(differ("the scheme", worker.scheme, "https"), differ("is behind the Service", strings.Contains(selected, worker.name), true)))
		checkLogin(t, n.api(worker, ""), "/health")
		api := n.api(worker, adminLogin)
		testenv.Eventually(t, func() error {
			metrics, err := api.Do(t.Context(), http.MethodGet, "/metrics", nil)
			return cmp.Or(err, differ("has a gossip peer", strings.Contains(string(metrics.Body), "\nmillrace_worker_gossip_peers 1\n"), true))
		})
		testenv.Eventually(t, func() error { return api.Call(t.Context(), http.MethodPost, "/connectors/shop/restart", nil, nil) }) // Only its owner can.
	}
}

func checkDisruptionBudget(t *testing.T, n *node) {
	t.Helper()
	ns, pods := n.kubernetes, n.pods()
	evict := func(name string) error {
		cmd := exec.CommandContext(t.Context(), ns.cluster.programs["kubectl"], "create", "--filename=-", "--raw=/api/v1/namespaces/"+ns.name+"/pods/"+name+"/eviction")
		cmd.Env, cmd.Stdin = ns.variables, strings.NewReader(fmt.Sprintf(`{"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": %q}}`, name))
		out, err := cmd.CombinedOutput()
		if err != nil {
			return fmt.Errorf("%w: %s", err, out)
		}
		return nil
	}
	testenv.Eventually(t, func() error { return evict(pods[0].name) })
	err := evict(pods[1].name)
	if err == nil || !strings.Contains(err.Error(), "disruption budget") {
		t.Errorf("a second eviction gives %v", err)
	}
}
