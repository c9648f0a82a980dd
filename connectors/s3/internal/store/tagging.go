package store

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/millrace-cdc/millrace/connect"
)

// maxExtraTags is what S3's ten tags an object leave beside the sink's three.
const maxExtraTags = 7

type tagging struct {
	enabled bool
	extra   []types.Tag
	onError string
}

func (t *tagging) define(d *connect.ConfigDef) {
	const pairsSetting = "s3.object.tagging.key.value.pairs"
	var pairs []string
	d.Bool(&t.enabled, "s3.object.tagging", "Tag each object with its offsets and record count.").Default("false")
	d.List(&pairs, pairsSetting, "Further tags, as key:value.")
	connect.Enum(d, &t.onError, "s3.object.behavior.on.tagging.error", "What to do when tagging fails.", "ignore", "fail").Default("ignore")
	d.Rule(func() {
		if !t.enabled {
			return
		}
		for _, pair := range pairs {
			key, value, found := strings.Cut(pair, ":")
			key, value = strings.TrimSpace(key), strings.TrimSpace(value)
			taken := slices.ContainsFunc(t.of(Contents{}), func(tag types.Tag) bool { return *tag.Key == key })
			if !found || key == "" || taken || len(pairs) > maxExtraTags {
				d.Reject(pairsSetting, fmt.Sprintf("expected at most %d pairs such as team:data, each with a key of its own", maxExtraTags))
				return
			}
			t.extra = append(t.extra, types.Tag{Key: &key, Value: &value})
		}
	})
}

func (t *tagging) of(c Contents) []types.Tag {
	number := func(key string, n int64) types.Tag { return types.Tag{Key: &key, Value: new(strconv.FormatInt(n, 10))} }
	return append([]types.Tag{
		number("startOffset", c.FirstOffset), number("endOffset", c.LastOffset), number("recordCount", c.Records),
	}, t.extra...)
}

func (b *bucket) Tag(ctx context.Context, key string, contents Contents) error {
	tagging := &b.config.tagging
	if !tagging.enabled {
		return nil
	}
	_, err := b.client.PutObjectTagging(ctx, &s3.PutObjectTaggingInput{
		Bucket: &b.config.bucket, Key: &key, Tagging: &types.Tagging{TagSet: tagging.of(contents)},
	})
	if err = b.explain(tagAction, key, err); err != nil && tagging.onError == "ignore" && ctx.Err() == nil {
		b.logger.Warn("An object stays without tags", "error", err)
		return nil
	}
	return err
}
