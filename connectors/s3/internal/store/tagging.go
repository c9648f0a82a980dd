package store

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/internal/objectstore"
)

// maxExtraTags is S3's limit of ten tags for an object, less the sink's own three.
const maxExtraTags = 7

// Contents describes the records of an object.
type Contents struct{ FirstOffset, LastOffset, Records int64 }

// tagging holds the settings for the tags of objects.
type tagging struct {
	enabled bool
	extra   []objectstore.Tag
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
			taken := slices.ContainsFunc(t.tags(Contents{}), func(tag objectstore.Tag) bool { return tag.Key == key })
			if !found || key == "" || taken || len(pairs) > maxExtraTags {
				d.Reject(pairsSetting, fmt.Sprintf("expected at most %d pairs such as team:data, each with a key of its own", maxExtraTags))
				return
			}
			t.extra = append(t.extra, objectstore.Tag{Key: key, Value: value})
		}
	})
}

func (t *tagging) tags(c Contents) []objectstore.Tag {
	number := func(key string, n int64) objectstore.Tag {
		return objectstore.Tag{Key: key, Value: strconv.FormatInt(n, 10)}
	}
	return append([]objectstore.Tag{
		number("startOffset", c.FirstOffset), number("endOffset", c.LastOffset), number("recordCount", c.Records),
	}, t.extra...)
}

func (b *bucket) Tag(ctx context.Context, key string, contents Contents) error {
	tagging := &b.tagging
	if !tagging.enabled {
		return nil
	}
	err := b.SetTags(ctx, key, tagging.tags(contents))
	if err != nil && tagging.onError == "ignore" && ctx.Err() == nil {
		b.logger.Warn("An object stays without tags", "error", err)
		return nil
	}
	return err
}
