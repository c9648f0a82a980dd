package catalogconfig

import (
	"context"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/millrace-cdc/millrace/internal/catalog"
	"github.com/millrace-cdc/millrace/internal/iceberg"
)

const (
	// assumedLifetime is that of keys whose expiry the catalog does not state. It is the least that AWS gives.
	assumedLifetime = 15 * time.Minute
	renewalMargin   = 3 * time.Minute
)

// propertiesAt returns a table's properties for a location, and the prefix of the credentials among them.
func propertiesAt(access catalog.TableAccess, location string) (_ map[string]string, prefix string) {
	var credentials map[string]string
	for _, c := range access.Credentials {
		if strings.HasPrefix(location, c.Prefix) && len(c.Prefix) >= len(prefix) {
			prefix, credentials = c.Prefix, c.Properties
		}
	}
	properties := map[string]string{}
	maps.Copy(properties, access.Properties)
	maps.Copy(properties, credentials)
	return properties, prefix
}

// vendedKeys are the temporary keys that a REST catalog hands out for the files of one table.
// The SDK's cache calls Retrieve from one goroutine at a time.
type vendedKeys struct {
	stores *stores
	table  iceberg.Name
	// at is one of the locations that the keys are for.
	at     location
	access catalog.TableAccess
	loaded time.Time
}

// Retrieve asks the catalog for new keys if those at hand are about to expire.
func (v *vendedKeys) Retrieve(ctx context.Context) (aws.Credentials, error) {
	keys, err := v.current()
	if err != nil || !keys.Expired() {
		return keys, err
	}
	access, err := v.stores.renew(ctx, v.table)
	if err != nil {
		return aws.Credentials{}, err
	}
	v.access, v.loaded = access, time.Now()
	return v.current()
}

func (v *vendedKeys) current() (aws.Credentials, error) {
	properties, _ := propertiesAt(v.access, v.at.String())
	options, _, err := v.stores.options(v.at, properties)
	expiry := v.loaded.Add(assumedLifetime)
	if millis, err := strconv.ParseInt(properties["s3.session-token-expires-at-ms"], 10, 64); err == nil {
		expiry = time.UnixMilli(millis)
	}
	keys := options.Credentials
	return aws.Credentials{
		AccessKeyID: keys.AccessKey, SecretAccessKey: keys.SecretKey, SessionToken: keys.SessionToken,
		CanExpire: true, Expires: expiry.Add(-min(renewalMargin, expiry.Sub(v.loaded)/2)),
	}, err
}
