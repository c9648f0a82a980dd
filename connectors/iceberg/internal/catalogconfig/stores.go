package catalogconfig

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/internal/objectstore"
	"github.com/millrace-cdc/millrace/internal/catalog"
	"github.com/millrace-cdc/millrace/internal/iceberg"
)

// stores works out how to reach each bucket, and shares the clients among the tables.
type stores struct {
	given  connect.Props
	hadoop hadoopSettings
	// hadoopByDefault means that Java's catalog would use HadoopFileIO unless io-impl names another class.
	hadoopByDefault bool
	logger          *slog.Logger
	// catalog and renew are those of a REST catalog.
	catalog catalog.RESTProperties
	renew   func(context.Context, iceberg.Name) (catalog.TableAccess, error)

	mu      sync.Mutex
	buckets map[string]*objectstore.Bucket // by their options
}

func newStores(given connect.Props, hadoop hadoopSettings, hadoopByDefault bool, logger *slog.Logger) *stores {
	return &stores{given: given, hadoop: hadoop, hadoopByDefault: hadoopByDefault, logger: logger, buckets: map[string]*objectstore.Bucket{}}
}

func (s *stores) forTable(name iceberg.Name, access catalog.TableAccess) iceberg.FileIO {
	return &files{stores: s, table: name, access: access, loaded: time.Now(), buckets: map[bucketUse]*objectstore.Bucket{}}
}

// forAnyTable is for a catalog that says nothing about the stores.
func (s *stores) forAnyTable() iceberg.FileIO {
	return s.forTable(iceberg.Name{}, catalog.TableAccess{})
}

func (s *stores) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, bucket := range s.buckets {
		bucket.Close()
	}
}

// bucketSettings are all the settings that concern a bucket.
type bucketSettings struct {
	aws   awsSettings
	store storeSettings
}

func (b *bucketSettings) Define(d *connect.ConfigDef) {
	b.aws.Define(d)
	b.store.Define(d)
}

// options ranks the sources of settings as Java does. vended reports whether the keys come from the table's own properties.
func (s *stores) options(at location, table map[string]string) (_ objectstore.Options, vended bool, _ error) {
	var defaults connect.Props
	class := s.given.Get(prefix + "io-impl")
	if at.scheme == "oss" || strings.HasSuffix(strings.ToLower(class), "hadoopfileio") || class == "" && s.hadoopByDefault {
		defaults = s.hadoop.forBucket(at)
	}
	own := aboutStores(table)
	all := layer(defaults, aboutStores(s.catalog.Defaults), s.given, aboutStores(s.catalog.Overrides), own)
	// A catalog's offer to sign each request is not needed where there are keys, or where the user declines it.
	const remoteSigning = prefix + "s3.remote-signing-enabled"
	if all.Get(prefix+"s3.access-key-id") != "" || s.given.Get(remoteSigning) != "" {
		delete(all, remoteSigning)
	}
	var settings bucketSettings
	err := connect.Parse(&settings, all)
	if err != nil {
		return objectstore.Options{}, false, fmt.Errorf("the settings for the bucket %s, with those of the catalog and of Hadoop: %w", at.bucket, err)
	}
	options, err := settings.store.options(at, &settings.aws)
	key := options.Credentials.AccessKey
	return options, key != "" && (key == own.Get(prefix+"s3.access-key-id") || key == own.Get(prefix+"client.access-key-id")), err
}

// aboutStores keeps those of a catalog's properties that say how to reach a store. A catalog does not get to choose
// a proxy, a role or the source of the worker's own credentials.
func aboutStores(properties map[string]string) connect.Props {
	kept := connect.Props{}
	for name, value := range properties {
		for _, family := range []string{"s3.", "oss.", "client.region", "client.access-key-", "client.security-token"} {
			if strings.HasPrefix(name, family) {
				kept[prefix+name] = value
			}
		}
	}
	return kept
}

// layer lets each set of settings override those before it. A session token goes only with its own keys.
func layer(layers ...connect.Props) connect.Props {
	all := connect.Props{}
	for _, next := range layers {
		for key, token := range map[string]string{"s3.access-key-id": "s3.session-token", "client.access-key-id": "client.security-token"} {
			if next.Get(prefix+key) != "" {
				all = all.With(connect.Props{prefix + token: ""})
			}
		}
		if region := next.Get(prefix + "s3.region"); region != "" { // Under its other name, it would lose to an earlier layer.
			all = all.With(connect.Props{prefix + "client.region": region})
		}
		all = all.With(next)
	}
	return all
}

// connect returns the one client that has these options.
func (s *stores) connect(ctx context.Context, options objectstore.Options) (*objectstore.Bucket, error) {
	key, err := json.Marshal(options)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if bucket := s.buckets[string(key)]; bucket != nil {
		return bucket, nil
	}
	options.Logger = s.logger
	bucket, err := objectstore.Connect(ctx, options)
	if err != nil {
		return nil, err
	}
	s.buckets[string(key)] = bucket
	return bucket, nil
}
