package dev_test

import (
	"bytes"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/millrace-cdc/millrace/internal/command/dev"
	"github.com/millrace-cdc/millrace/internal/testkit/servers"
)

func put(t *testing.T, s *dev.Servers, key, content string) error {
	t.Helper()
	_, err := servers.S3Client(s.S3URL).PutObject(t.Context(),
		&s3.PutObjectInput{Bucket: new(bucket), Key: &key, Body: strings.NewReader(content)})
	return err
}

func objects(t *testing.T, s *dev.Servers) map[string][]byte {
	t.Helper()
	all, err := servers.Objects(t.Context(), servers.S3Client(s.S3URL), bucket)
	check(t, err)
	return all
}

func TestKeysAreFileNames(t *testing.T) {
	dir := t.TempDir()
	s := start(t, dir)
	for _, key := range []string{landedKey, "a b/c%2Bd&e?.json", "城市=上海/t+1+2.json.gz"} {
		check(t, put(t, s, key, key))
		onDisk, err := os.ReadFile(filepath.Join(dir, "s3", "buckets", bucket, key))
		check(t, err)
		if served := objects(t, s)[key]; string(served) != key || string(onDisk) != key {
			t.Errorf("key %q: served %q, on disk %q", key, served, onDisk)
		}
	}
	for _, key := range []string{"a//b", "a/./b", "a/../b"} {
		if err := put(t, s, key, "x"); err == nil || !strings.Contains(err.Error(), "keeps objects as files") {
			t.Errorf("put %q: %v, want a refusal", key, err)
		}
	}
}

func TestMultipartUpload(t *testing.T) {
	s := start(t, t.TempDir())
	client, name, key := servers.S3Client(s.S3URL), new(bucket), new(landedKey)
	upload, err := client.CreateMultipartUpload(t.Context(), &s3.CreateMultipartUploadInput{Bucket: name, Key: key})
	check(t, err)
	parts := [][]byte{bytes.Repeat([]byte("a"), 5<<20), []byte("the end")}
	var uploaded types.CompletedMultipartUpload
	for i, content := range parts {
		number := new(int32(i + 1))
		part, err := client.UploadPart(t.Context(), &s3.UploadPartInput{
			Bucket: name, Key: key, UploadId: upload.UploadId, PartNumber: number, Body: bytes.NewReader(content),
		})
		check(t, err)
		uploaded.Parts = append(uploaded.Parts, types.CompletedPart{ETag: part.ETag, PartNumber: number})
	}
	if early := objects(t, s); len(early) != 0 {
		t.Fatal("the object is visible before its upload is complete")
	}
	_, err = client.CompleteMultipartUpload(t.Context(), &s3.CompleteMultipartUploadInput{
		Bucket: name, Key: key, UploadId: upload.UploadId, MultipartUpload: &uploaded,
	})
	check(t, err)
	if got, want := objects(t, s)[landedKey], slices.Concat(parts...); !bytes.Equal(got, want) {
		t.Fatalf("the object's %d bytes are not the %d of its parts", len(got), len(want))
	}
}

func TestBrokenUploadKeepsTheOldObject(t *testing.T) {
	s := start(t, t.TempDir())
	check(t, put(t, s, "key", "old"))
	addr := strings.TrimPrefix(s.S3URL, "http://")
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", addr)
	check(t, err)
	defer conn.Close()
	_, err = io.WriteString(conn, "PUT /warehouse/key HTTP/1.1\r\nHost: "+addr+"\r\nContent-Length: 99\r\n\r\nshort")
	check(t, err)
	check(t, conn.(*net.TCPConn).CloseWrite())
	_, err = io.ReadAll(conn)
	check(t, err)
	if got := objects(t, s)["key"]; string(got) != "old" {
		t.Fatalf("the object holds %q", got)
	}
}

func TestListByFolder(t *testing.T) {
	s := start(t, t.TempDir())
	for _, key := range []string{"ods/dt=1/a", "ods/dt=1/b", "ods/dt=2/a", "ods/done", "other"} {
		check(t, put(t, s, key, ""))
	}
	for prefix, want := range map[string][]string{
		"":          {"ods/", "other"},
		"ods/":      {"ods/dt=1/", "ods/dt=2/", "ods/done"},
		"ods/dt":    {"ods/dt=1/", "ods/dt=2/"},
		"ods/dt=1/": {"ods/dt=1/a", "ods/dt=1/b"},
		"nothing/":  nil,
	} {
		list, err := servers.S3Client(s.S3URL).ListObjectsV2(t.Context(),
			&s3.ListObjectsV2Input{Bucket: new(bucket), Prefix: &prefix, Delimiter: new("/")})
		check(t, err)
		var got []string
		for _, folder := range list.CommonPrefixes {
			got = append(got, *folder.Prefix)
		}
		for _, object := range list.Contents {
			got = append(got, *object.Key)
		}
		if !slices.Equal(got, want) {
			t.Errorf("prefix %q lists %q, want %q", prefix, got, want)
		}
	}
}

func TestWebPagesAreRefused(t *testing.T) {
	s := start(t, t.TempDir())
	for name, c := range map[string]struct {
		edit func(*http.Request)
		want int
	}{
		"plain":             {func(*http.Request) {}, http.StatusOK},
		"from a page":       {func(r *http.Request) { r.Header.Set("Origin", "https://page.example") }, http.StatusForbidden},
		"under a site name": {func(r *http.Request) { r.Host = "page.example:9000" }, http.StatusForbidden},
	} {
		for _, url := range []string{s.S3URL + "/" + bucket, s.CatalogURL + "/v1/namespaces"} {
			request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
			check(t, err)
			c.edit(request)
			reply, err := http.DefaultClient.Do(request)
			check(t, err)
			check(t, reply.Body.Close())
			if reply.StatusCode != c.want {
				t.Errorf("%s, %s: status %d, want %d", url, name, reply.StatusCode, c.want)
			}
		}
	}
}
