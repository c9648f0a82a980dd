package restcatalog

import (
	"context"
	"errors"
	"io"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/awsauth"
)

// metadataStore is as much of an iceberg.FileIO as metadata files need: they are read whole, and never listed.
type metadataStore struct{ client *s3.Client }

func split(location string) (bucket, key *string) {
	_, path, _ := strings.Cut(location, "://")
	before, after, _ := strings.Cut(path, "/")
	return &before, &after
}

func markTransient(err error) error {
	if awsauth.ReplyOf(err).IsRefusal() {
		return err
	}
	return connect.Retriable(err)
}

func (s metadataStore) Write(ctx context.Context, location string, content *io.SectionReader) error {
	bucket, key := split(location)
	_, err := s.client.PutObject(ctx, &s3.PutObjectInput{Bucket: bucket, Key: key, Body: content})
	return markTransient(err)
}

func (s metadataStore) Read(ctx context.Context, location string, offset, length int64) ([]byte, error) {
	if offset != 0 || length >= 0 {
		return nil, errors.ErrUnsupported
	}
	bucket, key := split(location)
	object, err := s.client.GetObject(ctx, &s3.GetObjectInput{Bucket: bucket, Key: key})
	if err != nil {
		return nil, markTransient(err)
	}
	defer object.Body.Close()
	content, err := io.ReadAll(object.Body)
	return content, markTransient(err)
}

func (s metadataStore) Delete(ctx context.Context, location string) error {
	bucket, key := split(location)
	_, err := s.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: bucket, Key: key})
	return markTransient(err)
}

func (metadataStore) List(context.Context, string, func(string)) error { return errors.ErrUnsupported }
