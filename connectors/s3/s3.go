// Package s3 is a sink that writes Kafka's records to objects in Amazon S3 or a
// store like it, each record to exactly one object. It takes the settings of
// Confluent's S3 sink and of Aliyun's OSS sink, and gives objects the same names.
package s3

import (
	"context"
	"maps"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/javaconfig"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/register"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/sink"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/store"
	"github.com/millrace-cdc/millrace/internal/buildinfo"
)

// Plugins returns the package's connectors.
func Plugins() []connect.Plugin {
	return []connect.Plugin{connect.SinkPlugin{
		PluginInfo: connect.PluginInfo{
			Class:     javaconfig.ConfluentConnector,
			TaskClass: "io.confluent.connect.s3.S3SinkTask",
			Version:   buildinfo.Version,
			Doc:       "Writes each record to exactly one object in an S3 bucket.",
		},
		New: func() connect.SinkConnector { return &connector{vendor: javaconfig.Confluent, store: &store.Config{}} },
	}, connect.SinkPlugin{
		PluginInfo: connect.PluginInfo{
			Class:     javaconfig.AliyunConnector,
			TaskClass: "com.aliyun.oss.connect.kafka.OSSSinkTask",
			Version:   buildinfo.Version,
			Doc:       "Writes each record to exactly one object in a bucket of Aliyun OSS.",
		},
		New: func() connect.SinkConnector { return &connector{vendor: javaconfig.Aliyun, store: &store.OSSConfig{}} },
	}}
}

type connector struct {
	vendor javaconfig.Vendor
	store  store.Settings
	sink   sink.Config
}

func (c *connector) Define(d *connect.ConfigDef) {
	c.store.Define(d)
	c.sink.Define(d, c.vendor)
}

// TaskConfigs gives every task the same config; the consumer group divides the work.
func (*connector) TaskConfigs(props connect.Props, maxTasks int) ([]connect.Props, error) {
	configs := make([]connect.Props, maxTasks)
	for i := range configs {
		configs[i] = maps.Clone(props)
	}
	return configs, nil
}

func (c *connector) StartTask(ctx context.Context, env *connect.SinkEnv) (connect.SinkTask, error) {
	bucket, err := c.store.Open(ctx, c.sink.Partition.Names.Prefix(), env.Logger)
	if err != nil {
		return nil, err
	}
	example, err := c.sink.Partition.Names.MatchExistingKeys(ctx, bucket)
	if err != nil {
		bucket.Close()
		return nil, err
	}
	if example != "" {
		env.WarnOnce("New keys keep their spare slashes, as " + example + " has, although Hive cannot read such objects; " +
			"stop the connector, move its objects to keys without them, and resume it")
	}
	tables := &tableList{router: env.TopicRouter}
	var jobs []job
	if env.Task == 0 {
		jobs, err = c.firstTaskJobs(ctx, env, bucket, tables)
		if err != nil {
			bucket.Close()
			return nil, err
		}
	}
	task := sink.NewTask(&c.sink, bucket, env)
	if c.sink.Catalog.Enabled() {
		reporter := register.NewReporter(bucket, &c.sink.Partition.Names, env.TaskEnv)
		task.OnPublished(reporter.Published)
		jobs = append(jobs, reporter.Run)
	}
	return startJobs(ctx, env, task, tables, jobs), nil
}
