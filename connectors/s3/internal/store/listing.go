package store

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

func (b *bucket) List(ctx context.Context, prefix string, visit func(key string)) error {
	_, err := b.Search(ctx, prefix, func(key string) bool {
		visit(key)
		return false
	})
	return err
}

func (b *bucket) Search(ctx context.Context, prefix string, visit func(key string) bool) (bool, error) {
	pages := s3.NewListObjectsV2Paginator(b.client, &s3.ListObjectsV2Input{Bucket: &b.config.bucket, Prefix: &prefix})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return false, b.explain(listAction, prefix, err)
		}
		for _, object := range page.Contents {
			if visit(aws.ToString(object.Key)) {
				return true, nil
			}
		}
	}
	return false, nil
}

func (b *bucket) Directories(ctx context.Context, prefix string) (directories []string, _ error) {
	pages := s3.NewListObjectsV2Paginator(b.client, &s3.ListObjectsV2Input{Bucket: &b.config.bucket, Prefix: &prefix, Delimiter: new("/")})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, b.explain(listAction, prefix, err)
		}
		for _, common := range page.CommonPrefixes {
			directories = append(directories, aws.ToString(common.Prefix))
		}
	}
	return directories, nil
}

// Unfinished gives no prefix, since MinIO takes one for a whole key.
func (b *bucket) Unfinished(ctx context.Context, visit func(key string, upload Upload)) error {
	pages := s3.NewListMultipartUploadsPaginator(b.client, &s3.ListMultipartUploadsInput{Bucket: &b.config.bucket},
		func(o *s3.ListMultipartUploadsPaginatorOptions) { o.StopOnDuplicateToken = true })
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return b.explain(listUploadsAction, "the unfinished uploads", err)
		}
		for _, upload := range page.Uploads {
			key := aws.ToString(upload.Key)
			visit(key, &multipart{bucket: b, key: key, id: upload.UploadId})
		}
	}
	return nil
}
