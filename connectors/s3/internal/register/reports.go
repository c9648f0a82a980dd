package register

import (
	"context"
	"encoding/json"
	"fmt"
	"io"

	"github.com/millrace-cdc/millrace/connectors/s3/internal/store"
)

// maxReportBytes holds reportLength keys of the greatest length.
const maxReportBytes = 16 << 20

// reportReader follows the reports of all tasks. While nothing lands, a round costs one request, and one for each task.
type reportReader struct {
	bucket store.Store
	prefix string
	// last holds each report as it was last read, without its directories.
	last map[string]report
}

// news is what the tasks have reported since the last round.
type news struct {
	directories []string
	// incomplete means that only a listing of the bucket can tell what has landed.
	incomplete bool
}

// read returns what it has read so far with an error, too.
func (r *reportReader) read(ctx context.Context) (found news, _ error) {
	var keys []string
	if err := r.bucket.List(ctx, r.prefix, func(key string) { keys = append(keys, key) }); err != nil {
		return found, err
	}
	for _, key := range keys {
		last := r.last[key]
		version, err := r.bucket.Metadata(ctx, key)
		if err != nil {
			return found, err
		}
		if version == "" || version == last.version() { // An object without a version is no report.
			continue
		}
		current, err := r.download(ctx, key)
		if err != nil {
			return found, err
		}
		directories, complete := current.since(last)
		found.directories = append(found.directories, directories...)
		found.incomplete = found.incomplete || !complete
		r.last[key] = report{Run: current.Run, Count: current.Count}
	}
	return found, nil
}

func (r *reportReader) download(ctx context.Context, key string) (current report, _ error) {
	body, err := r.bucket.Get(ctx, key)
	if err != nil {
		return current, err
	}
	defer body.Close()
	if err := json.NewDecoder(io.LimitReader(body, maxReportBytes)).Decode(&current); err != nil {
		return current, fmt.Errorf("cannot read %s; if this lasts, delete it: %w", key, err)
	}
	return current, nil
}
