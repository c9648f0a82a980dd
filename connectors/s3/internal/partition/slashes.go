package partition

import (
	"context"
	"regexp"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
)

// CollapseSlashes makes keys as Aliyun's sink does. It writes through Hadoop's paths,
// which have no slash at the start and never two in a row.
func (n *Names) CollapseSlashes() { n.collapses = true }

var slashRuns = regexp.MustCompile(`//+`)

func hasSpareSlashes(key string) bool {
	return strings.HasPrefix(key, "/") || strings.Contains(key, "//")
}

func (n *Names) collapse(key string) string {
	if !n.collapses || !hasSpareSlashes(key) {
		return key
	}
	return strings.TrimPrefix(slashRuns.ReplaceAllString(key, "/"), "/")
}

// Directory returns what the keys of a routed topic's objects start with.
func (n *Names) Directory(topic string) string {
	return n.collapse(n.Prefix() + topic + n.directoryDelimiter)
}

// Path returns a [Place]'s path as it is in keys.
func (n *Names) Path(path string) string { return strings.TrimSuffix(n.collapse(path+"/"), "/") }

// searcher is a bucket that can be listed.
type searcher interface {
	Search(ctx context.Context, prefix string, visit func(key string) (found bool)) (bool, error)
}

// sampledKeys is one page of a listing. A spare slash sorts before letters and digits.
const sampledKeys = 1000

// FollowBucket stops collapsing slashes if the sink's objects have spare ones, and returns such a key.
// Pending cuts, markers, replay and the commands all need the keys to stay as they have been.
// A bucket that may not be listed counts as empty.
func (n *Names) FollowBucket(ctx context.Context, bucket searcher) (spare string, _ error) {
	if !n.collapses {
		return "", nil
	}
	written, seen := *n, 0
	written.collapses = false
	_, err := bucket.Search(ctx, written.Prefix(), func(key string) bool {
		if _, _, ours := written.Origin(key); hasSpareSlashes(key) && ours || hasSpareSlashes(written.Prefix()) {
			spare = key
		}
		seen++
		return spare != "" || seen == sampledKeys
	})
	if connect.IsRetriable(err) {
		return "", err
	}
	n.collapses = spare == ""
	return spare, nil
}
