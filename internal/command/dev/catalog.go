package dev

import (
	"net/http"
	"path/filepath"
	"strings"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/millrace-cdc/millrace/internal/command/dev/restcatalog"
)

// catalogPath is where the S3 server's port serves the Iceberg catalog. No bucket can have this name.
const catalogPath = "/_iceberg"

// withCatalog adds an Iceberg REST catalog to the S3 server at s3URL. Its tables go into the first bucket.
func withCatalog(store http.Handler, s3URL string, opts Options) (http.Handler, error) {
	const region, key = "us-east-1", "millrace"
	o := restcatalog.Options{
		File: filepath.Join(opts.Dir, "iceberg.json"),
		Store: s3.New(s3.Options{
			BaseEndpoint: &s3URL, UsePathStyle: true, Region: region, Credentials: credentials.NewStaticCredentialsProvider(key, key, ""),
		}),
		Properties: map[string]string{
			"s3.endpoint": s3URL, "s3.path-style-access": "true", "s3.access-key-id": key, "s3.secret-access-key": key, "client.region": region,
		},
	}
	if len(opts.Buckets) > 0 {
		o.Warehouse = "s3://" + opts.Buckets[0] + "/iceberg"
	}
	catalog, err := restcatalog.New(o)
	if err != nil {
		return nil, err
	}
	catalog = http.StripPrefix(catalogPath, catalog)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, catalogPath+"/") {
			catalog.ServeHTTP(w, r)
		} else {
			store.ServeHTTP(w, r)
		}
	}), nil
}
