package servers

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
)

const kubernetesVersion, helmVersion = "1.34.3", "4.2.0"

// KubernetesPrograms installs Kubernetes and its tools, and returns each program's path by its name.
func KubernetesPrograms(ctx context.Context) (map[string]string, error) {
	paths := map[string]string{}
	for program, spec := range map[string]string{
		"etcd": "etcd", "helm": "kubernetes-helm=" + helmVersion, "kubectl": "kubernetes-client=" + kubernetesVersion,
		"kube-apiserver": "kubernetes-server=" + kubernetesVersion, "kube-controller-manager": "kubernetes-server=" + kubernetesVersion,
	} {
		path, err := condaProgram(ctx, program, spec)
		if err != nil {
			return nil, err
		}
		paths[program] = path
	}
	return paths, nil
}

// Kubernetes is an API server with its controllers. It has no node, so it creates pods and runs none.
type Kubernetes struct {
	// Kubeconfig is the path of a file that logs in as the cluster's admin.
	Kubeconfig string

	programs  map[string]string
	processes []*Process
}

// StartKubernetes starts an empty cluster.
func StartKubernetes(ctx context.Context) (*Kubernetes, error) {
	programs, err := KubernetesPrograms(ctx)
	if err != nil {
		return nil, err
	}
	ports, err := FreePorts(ctx, 3)
	if err != nil {
		return nil, err
	}
	k := &Kubernetes{programs: programs}
	etcdURL := "http://" + address(ports[0])
	for _, part := range []func(*Process) error{k.etcd(etcdURL, ports[1]), k.apiServer(ctx, etcdURL, ports[2]), k.controllers} {
		process, err := launch(ctx, "kubernetes", part)
		if err != nil {
			return nil, errors.Join(err, k.Close())
		}
		k.processes = append(k.processes, process)
	}
	return k, nil
}

func (k *Kubernetes) etcd(url string, peerPort int) func(*Process) error {
	return func(p *Process) error {
		peer := "http://" + address(peerPort)
		p.command = []string{
			k.programs["etcd"], "--data-dir=data", "--listen-client-urls=" + url, "--advertise-client-urls=" + url,
			"--listen-peer-urls=" + peer, "--initial-advertise-peer-urls=" + peer, "--initial-cluster=default=" + peer,
		}
		p.ready = REST{URL: url}.healthy
		return nil
	}
}

func (k *Kubernetes) apiServer(ctx context.Context, etcdURL string, port int) func(*Process) error {
	return func(p *Process) error {
		p.command = []string{
			k.programs["kube-apiserver"], "--etcd-servers=" + etcdURL, "--bind-address=" + loopback, "--advertise-address=" + loopback,
			"--secure-port=" + strconv.Itoa(port), "--endpoint-reconciler-type=none", "--cert-dir=.", "--token-auth-file=tokens.csv",
			"--authorization-mode=RBAC", "--service-cluster-ip-range=10.96.0.0/24", "--service-account-issuer=https://localhost",
			"--service-account-key-file=accounts.key", "--service-account-signing-key-file=accounts.key",
		}
		k.Kubeconfig = filepath.Join(p.Dir, "kubeconfig")
		p.ready = k.answers("/readyz")
		token := rand.Text()
		kubeconfig := fmt.Sprintf(`{"apiVersion": "v1", "kind": "Config", "current-context": "test",
			"contexts": [{"name": "test", "context": {"cluster": "test", "user": "admin"}}],
			"clusters": [{"name": "test", "cluster": {"server": "https://%s", "certificate-authority": "apiserver.crt"}}],
			"users": [{"name": "admin", "user": {"token": %q}}]}`, address(port), token)
		return errors.Join(
			writeFile(k.Kubeconfig, kubeconfig), writeFile(filepath.Join(p.Dir, "tokens.csv"), token+",admin,1,system:masters\n"),
			run(ctx, "openssl", "genrsa", "-out", filepath.Join(p.Dir, "accounts.key"), "2048"))
	}
}

func (k *Kubernetes) controllers(p *Process) error {
	p.command = []string{
		k.programs["kube-controller-manager"], "--kubeconfig=" + k.Kubeconfig, "--secure-port=0", "--leader-elect=false",
		"--controllers=deployment,replicaset,serviceaccount,garbagecollector,disruption",
	}
	p.ready = k.answers("/api/v1/namespaces/default/serviceaccounts/default") // A controller creates it.
	return nil
}

func (k *Kubernetes) answers(path string) func(context.Context) error {
	return func(ctx context.Context) error {
		return run(ctx, k.programs["kubectl"], "--kubeconfig", k.Kubeconfig, "get", "--raw", path)
	}
}

// Close kills the servers and removes their folders.
func (k *Kubernetes) Close() (err error) {
	for _, process := range k.processes {
		err = errors.Join(err, process.Close())
	}
	return err
}
