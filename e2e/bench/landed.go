package main

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/parquet-go/parquet-go"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
)

const bucket = "bench"

// startStore returns a MinIO with an empty bucket.
func startStore(ctx context.Context) (*servers.MinIO, *s3.Client, error) {
	store, err := servers.StartMinIO(ctx)
	if err != nil {
		return nil, nil, err
	}
	client := servers.S3Client(store.URL)
	if _, err := client.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: new(bucket)}); err != nil {
		return nil, nil, errors.Join(err, store.Close())
	}
	return store, client, nil
}

// emptyBucket keeps a run from comparing its objects with the last run's, in place of writing them.
func emptyBucket(ctx context.Context, client *s3.Client) error {
	keys, err := servers.Keys(ctx, client, bucket)
	for i := 0; i < len(keys) && err == nil; i++ {
		_, err = client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: new(bucket), Key: &keys[i]})
	}
	return err
}

// lineSum is a checksum of lines in any order.
type lineSum struct{ count, sum uint64 }

func (l *lineSum) add(line []byte) {
	l.count++
	l.sum += maphash.Bytes(hashSeed, line)
}

// checkLines compares gzipped objects with a topic's values, and returns their size.
func checkLines(ctx context.Context, source topic, client *s3.Client) (size int, _ error) {
	var sent, landed lineSum
	objects, err := servers.Objects(ctx, client, bucket)
	if err := errors.Join(err, source.each(ctx, func(r *kgo.Record) { sent.add(r.Value) })); err != nil {
		return 0, err
	}
	for key, content := range objects {
		if !strings.HasSuffix(key, ".gz") {
			continue
		}
		size += len(content)
		reader, err := gzip.NewReader(bytes.NewReader(content))
		if err != nil {
			return 0, err
		}
		text, err := io.ReadAll(reader)
		if err != nil {
			return 0, err
		}
		for line := range bytes.Lines(text) {
			landed.add(bytes.TrimSuffix(line, []byte("\n")))
		}
	}
	if landed != sent {
		return 0, fmt.Errorf("the bucket's %d lines are not the topic's %d records", landed.count, sent.count)
	}
	return size, nil
}

// checkParquet compares the number of rows in the objects with a topic's, and returns their size.
func checkParquet(ctx context.Context, source topic, client *s3.Client) (size int, _ error) {
	objects, err := servers.Objects(ctx, client, bucket)
	sent, endErr := source.end(ctx)
	if err := errors.Join(err, endErr); err != nil {
		return 0, err
	}
	var landed int64
	for _, content := range objects {
		file, err := parquet.OpenFile(bytes.NewReader(content), int64(len(content)))
		if err != nil {
			return 0, err
		}
		size += len(content)
		landed += file.NumRows()
	}
	if landed != sent {
		return 0, fmt.Errorf("the bucket has %d rows for the topic's %d records", landed, sent)
	}
	return size, nil
}
