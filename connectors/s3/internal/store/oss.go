package store

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/internal/hadoopconf"
	"github.com/millrace-cdc/millrace/connectors/internal/javaclass"
	"github.com/millrace-cdc/millrace/connectors/internal/objectstore"
)

const (
	hadoopPrefix       = "fs.oss."
	ossProviderSetting = "fs.oss.credentials.provider"
)

// OSSConfig says how to reach a bucket of Aliyun OSS, through its S3 interface.
type OSSConfig struct {
	config Config
	// given holds the connector's own fs.oss.* settings, which override the worker's.
	given connect.Props
}

// Define implements [connect.Configurable] for Aliyun's settings.
func (c *OSSConfig) Define(d *connect.ConfigDef) {
	c.config.options = objectstore.Options{Attempts: 3, Backoff: 200 * time.Millisecond, Settings: objectstore.SettingNames{
		Bucket: "oss.bucket", Endpoint: "fs.oss.endpoint", Region: "fs.oss.endpoint", Address: "fs.oss.endpoint", Proxy: "fs.oss.proxy.*",
		ACL: "fs.oss.acl.default", Encryption: "fs.oss.server-side-encryption-algorithm", Directory: "topics.dir",
	}}
	javaclass.Define(d, new(bool), "storage.class", "Kind of store.",
		map[string]bool{"com.aliyun.oss.connect.kafka.storage.OSSStorage": true}).Required()
	c.config.defineBucket(d)
	// Only the worker that runs a task knows its core-site.xml, so Open reads these again.
	new(hadoopSettings).Define(d)
	d.Rule(func() {
		c.given = connect.Props{}
		for name, value := range d.Props().Under(hadoopPrefix) {
			if strings.TrimSpace(value) != "" {
				c.given[hadoopPrefix+name] = value
			}
		}
		// The SDK would put any other name in the path, which OSS refuses.
		if name := c.Bucket(); name != "" && !regexp.MustCompile(`^[a-z0-9][a-z0-9-]{1,61}[a-z0-9]$`).MatchString(name) {
			d.Reject("oss.bucket", "expected 3 to 63 lower-case letters, digits and hyphens")
		}
	})
}

// Open implements [Settings].
func (c *OSSConfig) Open(ctx context.Context, prefix string, logger *slog.Logger) (Browser, error) {
	config, err := c.resolve()
	if err != nil {
		return nil, err
	}
	return config.Open(ctx, prefix, logger)
}

// Connect implements [Settings].
func (c *OSSConfig) Connect(ctx context.Context, logger *slog.Logger) (Browser, error) {
	config, err := c.resolve()
	if err != nil {
		return nil, err
	}
	return config.Connect(ctx, logger)
}

// Bucket implements [Settings].
func (c *OSSConfig) Bucket() string { return c.config.Bucket() }

// resolve combines the connector's fs.oss.* settings with those of this worker's core-site.xml.
func (c *OSSConfig) resolve() (*Config, error) {
	names := []string{ossProviderSetting}
	for _, key := range connect.Describe(&hadoopSettings{}) {
		names = append(names, key.Name)
	}
	site, err := hadoopconf.Read(os.Getenv("HADOOP_CONF_DIR"), "HADOOP_CONF_DIR", []string{"core-site.xml"}, func(name string) bool {
		return slices.ContainsFunc(names, func(wanted string) bool { return strings.EqualFold(name, wanted) })
	})
	if err != nil {
		return nil, err
	}
	var h hadoopSettings
	if err := connect.Parse(&h, site.With(c.given)); err != nil {
		return nil, fmt.Errorf("in the core-site.xml of HADOOP_CONF_DIR: %w", err)
	}
	for _, setting := range [][2]string{{"endpoint", h.endpoint.URL}, {"accessKeyId", h.keys.AccessKey}, {"accessKeySecret", h.keys.SecretKey}} {
		if setting[1] == "" {
			return nil, fmt.Errorf("%s%s is not set; add it to the connector, or to a core-site.xml in the folder "+
				"that the worker's HADOOP_CONF_DIR names", hadoopPrefix, setting[0])
		}
	}
	config := c.config
	config.options.Endpoint = h.endpoint
	config.options.Proxy = h.proxy
	config.options.Credentials = h.keys
	config.options.Protection = h.protection
	return &config, nil
}
