package servers

import (
	"context"
	"io"
	"path/filepath"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// The keys and region of the S3 servers.
const (
	S3AccessKey = "millrace"
	S3SecretKey = "millrace-secret"
	S3Region    = "us-east-1"
)

// MinIO is an S3 server.
type MinIO struct {
	*Process
	URL string
}

// StartMinIO starts a server with no buckets.
func StartMinIO(ctx context.Context) (*MinIO, error) {
	program, err := MinIOProgram(ctx)
	if err != nil {
		return nil, err
	}
	ports, err := FreePorts(ctx, 1)
	if err != nil {
		return nil, err
	}
	addr := address(ports[0])
	m := &MinIO{URL: "http://" + addr}
	m.Process, err = launch(ctx, "minio", func(p *Process) error {
		p.command = []string{
			program, "server", "--quiet", "--address", addr,
			"--certs-dir", filepath.Join(p.Dir, "certs"), filepath.Join(p.Dir, "data"),
		}
		p.env = []string{
			"MINIO_ROOT_USER=" + S3AccessKey, "MINIO_ROOT_PASSWORD=" + S3SecretKey,
			"MINIO_UPDATE=off", "MINIO_BROWSER=off",
		}
		p.ready = func(ctx context.Context) error {
			_, err := S3Client(m.URL).ListBuckets(ctx, nil, func(o *s3.Options) { o.Retryer = aws.NopRetryer{} })
			return err
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return m, nil
}

// S3Client returns a client for the server at url. It reads nothing from the environment.
func S3Client(url string) *s3.Client {
	return s3.New(s3.Options{
		BaseEndpoint: &url,
		Region:       S3Region,
		UsePathStyle: true,
		Credentials:  credentials.NewStaticCredentialsProvider(S3AccessKey, S3SecretKey, ""),
	})
}

// Keys returns the keys of a bucket's objects.
func Keys(ctx context.Context, client *s3.Client, bucket string) ([]string, error) {
	var keys []string
	for pages := s3.NewListObjectsV2Paginator(client, &s3.ListObjectsV2Input{Bucket: &bucket}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, object := range page.Contents {
			keys = append(keys, *object.Key)
		}
	}
	return keys, nil
}

// Objects returns every object of a bucket by key.
func Objects(ctx context.Context, client *s3.Client, bucket string) (map[string][]byte, error) {
	keys, err := Keys(ctx, client, bucket)
	objects := map[string][]byte{}
	for _, key := range keys {
		objects[key], err = ReadObject(ctx, client, bucket, key)
		if err != nil {
			return nil, err
		}
	}
	return objects, err
}

// ReadObject returns one object's content.
func ReadObject(ctx context.Context, client *s3.Client, bucket, key string) ([]byte, error) {
	object, err := client.GetObject(ctx, &s3.GetObjectInput{Bucket: &bucket, Key: &key})
	if err != nil {
		return nil, err
	}
	defer object.Body.Close()
	return io.ReadAll(object.Body)
}
