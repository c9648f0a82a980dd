package servers

import (
	"context"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
)

// PrometheusProgram returns the path of prometheus or promtool. Debian's package is only unpacked, since installing it
// would start a server.
func PrometheusProgram(ctx context.Context, name string) (string, error) {
	if path, err := exec.LookPath(name); err == nil {
		return path, nil
	}
	dir, err := cached("promtool", func(dir string) error {
		if err := os.MkdirAll(dir, 0o750); err != nil {
			return err
		}
		return run(ctx, "sh", "-c", `cd "$0" && apt-get download prometheus && dpkg --extract prometheus_*.deb .`, dir)
	})
	return filepath.Join(dir, "usr", "bin", name), err
}

// StartPrometheus runs a server with the given configuration file, and returns a client for its API.
func StartPrometheus(ctx context.Context, config string) (*Process, REST, error) {
	program, err := PrometheusProgram(ctx, "prometheus")
	if err != nil {
		return nil, REST{}, err
	}
	ports, err := FreePorts(ctx, 1)
	if err != nil {
		return nil, REST{}, err
	}
	api := REST{URL: "http://" + address(ports[0])}
	process, err := launch(ctx, "prometheus", func(p *Process) error {
		p.command = []string{program, "--config.file", config, "--storage.tsdb.path", "data", "--web.listen-address", address(ports[0])}
		p.ready = func(ctx context.Context) error { return api.Call(ctx, http.MethodGet, "/-/ready", nil, nil) }
		return nil
	})
	return process, api, err
}
