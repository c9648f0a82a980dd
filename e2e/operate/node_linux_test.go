//go:build servers && deploy

package operate

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

// node stands in for a kubelet. It runs the pods of one namespace with runc, each in a network of its own, and reports
// them as ready. So Kubernetes's own controllers drive each rollout.
type node struct {
	kubernetes *namespace
	// reachable are the loopback addresses of the servers that a new pod can reach.
	reachable []string
	// tls is how the test checks a worker's certificate.
	tls     *tls.Config
	running map[string]*runningPod
}

type runningPod struct {
	name, scheme, address string
	process               *servers.Process
}

// settle starts and stops pods until the Deployment millrace has rolled out, and has that many.
func (n *node) settle(t *testing.T, replicas int) {
	t.Helper()
	testenv.Within(t, 5*testenv.Timeout, func() error {
		var list struct {
			Items []struct {
				Metadata struct{ Generation int }
				Status   struct{ ObservedGeneration, Replicas, UpdatedReplicas, AvailableReplicas int }
			}
		}
		n.kubernetes.get(t, &list, "deployments")
		n.sync(t)
		for _, d := range list.Items {
			s := d.Status
			if s.ObservedGeneration < d.Metadata.Generation || s.Replicas != replicas || s.UpdatedReplicas != replicas || s.AvailableReplicas != replicas {
				return fmt.Errorf("the Deployment is at %+v", s)
			}
		}
		return differ("the running pods", len(n.running), replicas)
	})
}

func (n *node) sync(t *testing.T) {
	t.Helper()
	var list struct{ Items []pod }
	n.kubernetes.get(t, &list, "pods")
	for name, running := range n.running {
		if slices.ContainsFunc(list.Items, func(p pod) bool { return p.Metadata.Name == name }) {
			continue
		}
		delete(n.running, name)
		check(t, running.process.Terminate())
		if log := running.process.Log(); !strings.Contains(log, `"msg":"stopped"`) || strings.Contains(log, "did not stop") {
			t.Errorf("%s did not stop cleanly:\n%s", name, running.process.LogTail())
		}
	}
	for _, p := range list.Items {
		if n.running[p.Metadata.Name] == nil {
			n.start(t, p)
		}
	}
}

func (n *node) start(t *testing.T, p pod) {
	t.Helper()
	cluster, spec := n.kubernetes.cluster, p.Spec.Containers[0]
	cluster.machines++
	machine := testenv.NewMachine(t, cluster.machines, n.reachable...)
	probe := spec.ReadinessProbe.HTTPGet
	running := &runningPod{name: p.Metadata.Name, scheme: strings.ToLower(probe.Scheme), address: machine.Address}
	mebibytes, err := strconv.ParseInt(strings.TrimSuffix(spec.Resources.Limits.Memory, "Mi"), 10, 64)
	check(t, err)

	// This file stands in for the Service's name.
	hosts := filepath.Join(t.TempDir(), "hosts")
	check(t, os.WriteFile(hosts, fmt.Appendf(nil, "127.0.0.1 localhost\n%s millrace.%s.svc\n", machine.Address, n.kubernetes.name), 0o644))
	t.Cleanup(func() { check(t, cluster.image.Remove(context.WithoutCancel(t.Context()), running.name)) })
	running.process, err = cluster.image.Run(t.Context(), servers.Container{
		Name: running.name, Args: spec.Args, Env: spec.environment(machine.Address), Network: machine.Namespace,
		Mounts:       append(n.kubernetes.mounts(t, p), servers.Mount{Source: hosts, Destination: "/etc/hosts"}),
		ReadOnlyRoot: spec.SecurityContext.ReadOnlyRootFilesystem, MemoryBytes: mebibytes << 20,
		Ready: func(ctx context.Context) error {
			return n.api(running, "").Call(ctx, http.MethodGet, probe.Path, nil, nil)
		},
	})
	check(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(running.name, running.process.LogTail())
		}
		check(t, running.process.Close())
	})
	n.running[running.name] = running
	n.kubernetes.kubectl(t, "patch", "pod", running.name, "--subresource=status", "--type=merge", fmt.Sprintf(
		`--patch={"status": {"phase": "Running", "podIP": %q, "conditions": [{"type": "Ready", "status": "True", "lastTransitionTime": %q}]}}`,
		machine.Address, time.Now().Format(time.RFC3339)))
}

func (n *node) pods() []*runningPod { return slices.Collect(maps.Values(n.running)) }

// api returns a client for a pod's worker. login is "USER:PASSWORD@", or empty.
func (n *node) api(p *runningPod, login string) servers.REST {
	return servers.REST{URL: p.scheme + "://" + login + p.address + ":8083", Client: &http.Client{Transport: &http.Transport{TLSClientConfig: n.tls}}}
}

// checkConfinement asks the kernel how a pod's worker runs, and the worker which memory limit it has found.
func (n *node) checkConfinement(t *testing.T, p *runningPod, limitBytes float64) {
	t.Helper()
	var state struct{ PID int }
	runc := n.kubernetes.cluster.image.Runc("state", p.name)
	check(t, json.Unmarshal([]byte(run(t, nil, runc[0], runc[1:]...)), &state))
	metrics, err := n.api(p, adminLogin).Do(t.Context(), http.MethodGet, "/metrics", nil)
	check(t, err)
	facts := read(t, fmt.Sprintf("/proc/%d/status", state.PID)) + read(t, fmt.Sprintf("/proc/%d/mountinfo", state.PID)) + string(metrics.Body)
	for _, want := range []string{"Uid:\t65532\t", "CapEff:\t0000000000000000", " / ro,", fmt.Sprintf("go_gc_gomemlimit_bytes %g\n", math.Floor(0.9*limitBytes))} {
		if !strings.Contains(facts, want) {
			t.Errorf("the worker lacks %q:\n%s", want, facts)
		}
	}
}
