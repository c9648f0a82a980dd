package dev

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3afero"
)

func newS3Handler(dir string, buckets []string) (http.Handler, error) {
	folder, err := s3afero.FsPath(dir, s3afero.FsPathCreateAll)
	if err != nil {
		return nil, err
	}
	files, err := s3afero.MultiBucket(folder)
	if err != nil {
		return nil, err
	}
	for _, bucket := range buckets {
		if err := gofakes3.ValidateBucketName(bucket); err != nil {
			return nil, fmt.Errorf("bucket %q: %w", bucket, err)
		}
		if err := files.CreateBucket(bucket); err != nil && !gofakes3.IsAlreadyExists(err) {
			return nil, fmt.Errorf("create bucket %q: %w", bucket, err)
		}
	}
	return gofakes3.New(fileStore{files}).Server(), nil
}

func serveHTTP(listener net.Listener, handler http.Handler) (stop func() error) {
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}
	served := make(chan error, 1)
	go func() { served <- server.Serve(listener) }()
	return func() error {
		closeErr := server.Close()
		if err := <-served; !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return closeErr
	}
}

// refuseUnsafe refuses the requests that are unsafe for a server that checks no credentials and uses keys as file names.
func refuseUnsafe(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		host, _, _ := net.SplitHostPort(r.Host)
		path := strings.Trim(r.URL.Path, "/")
		switch {
		// gofakes3 allows every origin, which would let any page in the user's browser read the captured rows.
		case r.Header.Get("Origin") != "" || (host != "127.0.0.1" && host != "localhost"):
			refuse(w, http.StatusForbidden, "AccessDenied",
				"The embedded S3 server takes path-style requests to 127.0.0.1 or localhost, and none from web pages.")
		// The file system would store a/../b or a//b under another key, or in another bucket.
		case path != "" && !fs.ValidPath(path):
			refuse(w, http.StatusBadRequest, "InvalidArgument",
				"The embedded S3 server keeps objects as files, so no part of a key may be empty, a dot or two dots.")
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func refuse(w http.ResponseWriter, status int, code, message string) {
	w.Header().Set("Content-Type", "application/xml")
	w.WriteHeader(status)
	_, _ = fmt.Fprintf(w, "<Error><Code>%s</Code><Message>%s</Message></Error>\n", code, message)
}

// fileStore keeps each object as a plain file, so that people can look at what has landed. It corrects the places where
// gofakes3's file backend differs from S3.
type fileStore struct{ gofakes3.Backend }

// PutObject receives the whole body first. The backend would leave a broken upload behind as a short object.
func (f fileStore) PutObject(
	bucket, key string, meta map[string]string, body io.Reader, size int64, conditions *gofakes3.PutConditions,
) (gofakes3.PutObjectResult, error) {
	content, err := io.ReadAll(body)
	if err != nil {
		return gofakes3.PutObjectResult{}, err
	}
	return f.Backend.PutObject(bucket, key, meta, bytes.NewReader(content), size, conditions)
}

// ListBucket filters a full listing. Given a delimiter, the backend garbles partial prefixes, and reports a prefix
// that matches nothing as a missing bucket. There is always one page.
func (f fileStore) ListBucket(
	bucket string, prefix *gofakes3.Prefix, page gofakes3.ListBucketPage,
) (*gofakes3.ObjectList, error) {
	all, err := f.Backend.ListBucket(bucket, nil, gofakes3.ListBucketPage{})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(all.Contents, func(a, b *gofakes3.Content) int { return strings.Compare(a.Key, b.Key) })
	list := gofakes3.NewObjectList()
	for _, object := range all.Contents {
		rest, matches := strings.CutPrefix(object.Key, prefix.Prefix)
		if !matches || object.Key <= page.Marker {
			continue
		}
		if folder, _, nested := strings.Cut(rest, prefix.Delimiter); nested && prefix.Delimiter != "" {
			list.AddPrefix(prefix.Prefix + folder + prefix.Delimiter)
		} else {
			list.Add(object)
		}
	}
	return list, nil
}
