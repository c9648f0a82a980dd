package servers

import (
	"context"
	"net/http"
	"path/filepath"
	"strconv"
)

const motoVersion = "5.2.5"

// Glue is moto's stand-in for AWS Glue's catalog. It takes any keys, and enforces none of Glue's limits.
type Glue struct {
	*Process
	URL string
}

// StartGlue starts a catalog with no databases.
func StartGlue(ctx context.Context) (*Glue, error) {
	python, err := pythonWith(ctx, "moto-"+motoVersion, "moto[server,glue]=="+motoVersion)
	if err != nil {
		return nil, err
	}
	ports, err := FreePorts(ctx, 1)
	if err != nil {
		return nil, err
	}
	g := &Glue{URL: "http://" + address(ports[0])}
	g.Process, err = launch(ctx, "moto", func(p *Process) error {
		p.command = []string{filepath.Join(filepath.Dir(python), "moto_server"), "-H", loopback, "-p", strconv.Itoa(ports[0])}
		p.ready = func(ctx context.Context) error {
			return REST{URL: g.URL}.Call(ctx, http.MethodGet, "/moto-api/data.json", nil, nil)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return g, nil
}
