package servers

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
)

// SeaweedFS is an S3 server: a master, a volume server, a filer and the gateway in one process.
type SeaweedFS struct {
	*Process
	URL string
}

// SeaweedFSProgram returns the path of weed.
func SeaweedFSProgram(ctx context.Context) (string, error) {
	if path, err := exec.LookPath("weed"); err == nil {
		return path, nil
	}
	return condaProgram(ctx, "weed", "seaweedfs=4.18")
}

// StartSeaweedFS starts a server whose only bucket is the one named "ready".
func StartSeaweedFS(ctx context.Context) (*SeaweedFS, error) {
	program, err := SeaweedFSProgram(ctx)
	if err != nil {
		return nil, err
	}
	services := []string{"s3", "master", "volume", "filer"}
	ports, err := FreePorts(ctx, 2*len(services))
	if err != nil {
		return nil, err
	}
	s := &SeaweedFS{URL: "http://" + address(ports[0])}
	s.Process, err = launch(ctx, "seaweedfs", func(p *Process) error {
		p.ready = s.takesWrites
		p.command = []string{
			program, "-logtostderr", "server", "-dir=.", "-ip=" + loopback, "-ip.bind=" + loopback,
			"-master.telemetry=false", "-master.raftHashicorp", "-master.electionTimeout=1s",
			"-master.volumeSizeLimitMB=1024", "-volume.max=200", "-filer.localSocket=filer.sock",
			"-s3", "-s3.config=s3.json", "-s3.localSocket=s3.sock", "-s3.port.iceberg=0",
		}
		for i, service := range services {
			p.command = append(p.command,
				fmt.Sprintf("-%s.port=%d", service, ports[2*i]), fmt.Sprintf("-%s.port.grpc=%d", service, ports[2*i+1]))
		}
		return os.WriteFile(filepath.Join(p.Dir, "s3.json"), fmt.Appendf(nil,
			`{"identities":[{"name":"test","credentials":[{"accessKey":%q,"secretKey":%q}],"actions":["Admin"]}]}`,
			S3AccessKey, S3SecretKey), 0o600)
	})
	if err != nil {
		return nil, err
	}
	return s, nil
}

// takesWrites writes an object, since the gateway answers before the volume server has joined.
func (s *SeaweedFS) takesWrites(ctx context.Context) error {
	client, once := S3Client(s.URL), func(o *s3.Options) { o.Retryer = aws.NopRetryer{} }
	_, err := client.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: new("ready")}, once)
	if err == nil || errors.As(err, new(*types.BucketAlreadyExists)) || errors.As(err, new(*types.BucketAlreadyOwnedByYou)) {
		_, err = client.PutObject(ctx, &s3.PutObjectInput{Bucket: new("ready"), Key: new("probe"), Body: strings.NewReader("probe")}, once)
	}
	return err
}
