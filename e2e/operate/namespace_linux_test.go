//go:build servers && deploy

package operate

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
)

// cluster is a Kubernetes API server, and the image that its pods run.
type cluster struct {
	kubeconfig string
	programs   map[string]string
	image      *servers.Image
	// machines counts the pods' networks.
	machines int
}

// namespace is a namespace that admits only pods of the restricted Pod Security level.
type namespace struct {
	cluster *cluster
	name    string
	// variables point kubectl and helm at it, and keep their files in a temporary folder.
	variables []string
}

func (c *cluster) newNamespace(t *testing.T, name string) *namespace {
	t.Helper()
	home := t.TempDir()
	ns := &namespace{cluster: c, name: name, variables: []string{
		"KUBECONFIG=" + c.kubeconfig, "KUBECACHEDIR=" + home, "HELM_CACHE_HOME=" + home, "HELM_CONFIG_HOME=" + home, "HELM_DATA_HOME=" + home,
	}}
	ns.kubectl(t, "create", "namespace", name)
	ns.kubectl(t, "label", "namespace", name, "pod-security.kubernetes.io/enforce=restricted", "pod-security.kubernetes.io/warn=restricted")
	return ns
}

func (ns *namespace) kubectl(t *testing.T, args ...string) string {
	t.Helper()
	return run(t, ns.variables, ns.cluster.programs["kubectl"], append([]string{"--namespace", ns.name, "--warnings-as-errors"}, args...)...)
}

func (ns *namespace) helm(t *testing.T, args ...string) string {
	t.Helper()
	return run(t, ns.variables, ns.cluster.programs["helm"], append([]string{"--namespace", ns.name}, args...)...)
}

func (ns *namespace) get(t *testing.T, out any, what ...string) {
	t.Helper()
	check(t, json.Unmarshal([]byte(ns.kubectl(t, append([]string{"get", "--output=json"}, what...)...)), out))
}

// pod has the parts of a pod that decide how its worker runs.
type pod struct {
	Metadata struct{ Name string }
	Spec     struct {
		Containers []container
		Volumes    []struct {
			Name              string
			Secret, ConfigMap *volumeSource
			Projected         struct {
				Sources []struct{ Secret, ConfigMap *volumeSource }
			}
		}
	}
}

type container struct {
	Args []string
	Env  []struct {
		Name, Value string
		ValueFrom   struct{ FieldRef struct{ FieldPath string } }
	}
	VolumeMounts []struct {
		Name, MountPath string
		ReadOnly        bool
	}
	ReadinessProbe  struct{ HTTPGet struct{ Path, Scheme string } }
	Resources       struct{ Limits struct{ Memory string } }
	SecurityContext struct{ ReadOnlyRootFilesystem bool }
}

type volumeSource struct {
	Name, SecretName string
	Items            []struct{ Key, Path string }
}

func (c container) environment(podIP string) []string {
	variables := []string{"AWS_EC2_METADATA_DISABLED=true"}
	for _, v := range c.Env {
		value := strings.ReplaceAll(v.Value, "$$", "$")
		if v.ValueFrom.FieldRef.FieldPath == "status.podIP" {
			value = podIP
		}
		variables = append(variables, v.Name+"="+value)
	}
	return variables
}

// mounts writes each of a pod's volumes into a folder.
func (ns *namespace) mounts(t *testing.T, p pod) (mounts []servers.Mount) {
	t.Helper()
	folders := map[string]string{}
	for _, volume := range p.Spec.Volumes {
		dir := t.TempDir()
		check(t, os.Chmod(dir, 0o777))
		folders[volume.Name] = dir
		ns.project(t, dir, "secret", volume.Secret)
		ns.project(t, dir, "configmap", volume.ConfigMap)
		for _, source := range volume.Projected.Sources {
			ns.project(t, dir, "secret", source.Secret)
			ns.project(t, dir, "configmap", source.ConfigMap)
		}
	}
	for _, m := range p.Spec.Containers[0].VolumeMounts {
		mounts = append(mounts, servers.Mount{Source: folders[m.Name], Destination: m.MountPath, ReadOnly: m.ReadOnly})
	}
	return mounts
}

// project writes the keys of a Secret or a ConfigMap as a kubelet does: each file is a link into a hidden folder.
func (ns *namespace) project(t *testing.T, dir, kind string, source *volumeSource) {
	t.Helper()
	if source == nil {
		return
	}
	files := ns.data(t, kind, cmp.Or(source.Name, source.SecretName))
	if source.Items != nil {
		all := files
		files = map[string][]byte{}
		for _, item := range source.Items {
			files[item.Path] = all[item.Key]
		}
	}
	check(t, os.MkdirAll(filepath.Join(dir, "..data"), 0o755))
	for name, content := range files {
		check(t, os.WriteFile(filepath.Join(dir, "..data", name), content, 0o644))
		check(t, os.Symlink("..data/"+name, filepath.Join(dir, name)))
	}
}

func (ns *namespace) data(t *testing.T, kind, name string) map[string][]byte {
	t.Helper()
	var secret struct{ Data map[string][]byte }
	if kind == "secret" {
		ns.get(t, &secret, kind, name)
		return secret.Data
	}
	var configMap struct{ Data map[string]string }
	ns.get(t, &configMap, kind, name)
	files := map[string][]byte{}
	for key, text := range configMap.Data {
		files[key] = []byte(text)
	}
	return files
}
