package catalogconfig

import (
	"fmt"
	"strings"
)

// location is a file or a directory in a bucket. Unlike a URL, it has no escapes: the key is the text as it stands.
type location struct{ scheme, bucket, key string }

func (l location) String() string { return l.scheme + "://" + l.bucket + "/" + l.key }

func parseLocation(text string) (location, error) {
	scheme, rest, _ := strings.Cut(text, "://")
	at := location{scheme: strings.ToLower(scheme)}
	at.bucket, at.key, _ = strings.Cut(rest, "/")
	known := at.scheme == "s3" || at.scheme == "s3a" || at.scheme == "s3n" || at.scheme == "oss"
	if !known || at.bucket == "" || strings.ContainsAny(at.bucket, "@:") {
		return at, fmt.Errorf("expected a location in S3 or OSS, such as s3://bucket/lake, and not %s://%s", at.scheme, at.bucket[strings.LastIndexByte(at.bucket, '@')+1:])
	}
	return at, nil
}
