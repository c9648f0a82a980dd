package objectstore

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// List visits the key of each object below prefix.
func (b *Bucket) List(ctx context.Context, prefix string, visit func(key string)) error {
	_, err := b.Search(ctx, prefix, func(key string) bool {
		visit(key)
		return false
	})
	return err
}

// Search is like List, but stops at the first key for which visit returns true.
func (b *Bucket) Search(ctx context.Context, prefix string, visit func(key string) (found bool)) (found bool, _ error) {
	pages := s3.NewListObjectsV2Paginator(b.client, &s3.ListObjectsV2Input{Bucket: &b.options.Bucket, Prefix: &prefix})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return false, b.options.explain(listAction, prefix, err)
		}
		for _, object := range page.Contents {
			if visit(aws.ToString(object.Key)) {
				return true, nil
			}
		}
	}
	return false, nil
}

// Directories lists the directories just below prefix, each with the prefix and a final slash.
func (b *Bucket) Directories(ctx context.Context, prefix string) (directories []string, _ error) {
	pages := s3.NewListObjectsV2Paginator(b.client, &s3.ListObjectsV2Input{Bucket: &b.options.Bucket, Prefix: &prefix, Delimiter: new("/")})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, b.options.explain(listAction, prefix, err)
		}
		for _, common := range page.CommonPrefixes {
			directories = append(directories, aws.ToString(common.Prefix))
		}
	}
	return directories, nil
}

// Unfinished visits all the multipart uploads of the bucket, whoever began them. They can only be aborted.
// It takes no prefix, since MinIO would match one only against whole keys.
func (b *Bucket) Unfinished(ctx context.Context, visit func(key string, upload Upload)) error {
	pages := s3.NewListMultipartUploadsPaginator(b.client, &s3.ListMultipartUploadsInput{Bucket: &b.options.Bucket},
		func(o *s3.ListMultipartUploadsPaginatorOptions) { o.StopOnDuplicateToken = true })
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return b.options.explain(listUploadsAction, "the unfinished uploads", err)
		}
		for _, upload := range page.Uploads {
			key := aws.ToString(upload.Key)
			visit(key, &multipart{Bucket: b, key: key, id: upload.UploadId})
		}
	}
	return nil
}
