package servers

import (
	"context"
	"path/filepath"
	"strconv"
)

// Dev is `millrace dev`: a worker with its embedded broker and S3 server.
type Dev struct {
	Worker
	KafkaAddr string
	S3URL     string
}

// CatalogURL returns the URL of its Iceberg REST catalog.
func (d *Dev) CatalogURL() string { return d.S3URL + "/_iceberg" }

// StartDev runs `binary dev` with one bucket.
func StartDev(ctx context.Context, binary, bucket string) (*Dev, error) {
	binary, err := filepath.Abs(binary)
	if err != nil {
		return nil, err
	}
	ports, err := FreePorts(ctx, 3)
	if err != nil {
		return nil, err
	}
	d := &Dev{KafkaAddr: address(ports[1]), S3URL: "http://" + address(ports[2])}
	d.URL = "http://" + address(ports[0])
	d.Process, err = launch(ctx, "dev", func(p *Process) error {
		p.ready = d.healthy
		p.command = []string{
			binary, "dev", "--dir", filepath.Join(p.Dir, "data"), "--bucket", bucket,
			"--rest-port", strconv.Itoa(ports[0]), "--kafka-port", strconv.Itoa(ports[1]),
			"--s3-port", strconv.Itoa(ports[2]),
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return d, nil
}
