package kafka

import "context"

// MetadataOnce makes one attempt, so that a retry cannot hide a failure.
func (c *Client) MetadataOnce(ctx context.Context, topics []string) (*Metadata, error) {
	return c.metadataOnce(ctx, topics)
}

// RetryAction lets tests wait for a coordinator that is still loading.
var RetryAction = retryAction
