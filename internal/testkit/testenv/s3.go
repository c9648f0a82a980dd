package testenv

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
)

// S3Server is a MinIO or SeaweedFS server.
type S3Server struct {
	process
	URL, Region          string
	AccessKey, SecretKey string
	Client               *s3.Client
}

// MinIO returns the server that the package's tests share. They must not stop it.
func MinIO(t testing.TB) *S3Server {
	t.Helper()
	m := shared.minio.get(t, func() (*servers.MinIO, error) {
		return servers.StartMinIO(t.Context())
	}, (*servers.MinIO).Close)
	return newS3Server(process{m.Process}, m.URL)
}

// StartMinIO starts a server for this test alone.
func StartMinIO(t testing.TB) *S3Server {
	t.Helper()
	m, err := servers.StartMinIO(t.Context())
	check(t, err)
	return newS3Server(own(t, m.Process), m.URL)
}

// StartSeaweedFS starts a second kind of S3 server, for this test alone.
func StartSeaweedFS(t testing.TB) *S3Server {
	t.Helper()
	s, err := servers.StartSeaweedFS(t.Context())
	check(t, err)
	return newS3Server(own(t, s.Process), s.URL)
}

func newS3Server(p process, url string) *S3Server {
	return &S3Server{
		process: p, URL: url, Region: servers.S3Region, Client: servers.S3Client(url),
		AccessKey: servers.S3AccessKey, SecretKey: servers.S3SecretKey,
	}
}

// CreateBucket creates a bucket, which must not exist.
func (s *S3Server) CreateBucket(t testing.TB, name string) {
	t.Helper()
	_, err := s.Client.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: &name})
	check(t, err)
}

// Objects returns every object of a bucket by key.
func (s *S3Server) Objects(t testing.TB, bucket string) map[string][]byte {
	t.Helper()
	objects, err := servers.Objects(t.Context(), s.Client, bucket)
	check(t, err)
	return objects
}

// Keys returns the keys of a bucket's objects.
func (s *S3Server) Keys(t testing.TB, bucket string) []string {
	t.Helper()
	keys, err := servers.Keys(t.Context(), s.Client, bucket)
	check(t, err)
	return keys
}

// DeleteObject deletes one object.
func (s *S3Server) DeleteObject(t testing.TB, bucket, key string) {
	t.Helper()
	_, err := s.Client.DeleteObject(t.Context(), &s3.DeleteObjectInput{Bucket: &bucket, Key: &key})
	check(t, err)
}
