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

func hasExtraSlashes(key string) bool {
	return strings.HasPrefix(key, "/") || strings.Contains(key, "//")
}

func (n *Names) collapse(key string) string {
	if !n.collapses || !hasExtraSlashes(key) {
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

// sampledKeys is one page of a listing. An extra slash sorts before letters and digits.
const sampledKeys = 1000

// MatchExistingKeys stops collapsing slashes if the sink's objects have extra ones, and returns such a key.
// Pending segments, markers, replacing and the commands all rely on keys being spelt as before.
// A bucket that may not be listed counts as empty.
func (n *Names) MatchExistingKeys(ctx context.Context, bucket searcher) (example string, _ error) {
	if !n.collapses {
		return "", nil
	}
	verbatim := *n
	verbatim.collapses = false
	seen := 0
	_, err := bucket.Search(ctx, verbatim.Prefix(), func(key string) bool {
		_, _, ours := verbatim.Origin(key)
		if ours && hasExtraSlashes(key) || hasExtraSlashes(verbatim.Prefix()) {
			example = key
		}
		seen++
		return example != "" || seen == sampledKeys
	})
	if connect.IsRetriable(err) {
		return "", err
	}
	n.collapses = example == ""
	return example, nil
}
