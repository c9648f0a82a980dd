package servers

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
)

const kubernetesValidateVersion = "1.37.0"

// PromtoolProgram returns the path of Prometheus's promtool. Debian's package is only unpacked, since installing it
// would start a server.
func PromtoolProgram(ctx context.Context) (string, error) {
	if path, err := exec.LookPath("promtool"); err == nil {
		return path, nil
	}
	dir, err := cached("promtool", func(dir string) error {
		if err := os.MkdirAll(dir, 0o750); err != nil {
			return err
		}
		return run(ctx, "sh", "-c", `cd "$0" && apt-get download prometheus && dpkg --extract prometheus_*.deb .`, dir)
	})
	return filepath.Join(dir, "usr", "bin", "promtool"), err
}

// ComposeProgram returns the path of Docker Compose, which checks a file without an engine.
func ComposeProgram(ctx context.Context) (string, error) {
	return condaProgram(ctx, "docker-compose", "docker-compose")
}

// ManifestPython returns the path of a python that has kubernetes-validate, which holds Kubernetes's schemas, and PyYAML.
func ManifestPython(ctx context.Context) (string, error) {
	return pythonWith(ctx, "kubernetes-validate-"+kubernetesValidateVersion, "kubernetes-validate=="+kubernetesValidateVersion)
}
