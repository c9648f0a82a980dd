package s3

import (
	"context"
	"fmt"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/internal/objectstore"
	"github.com/millrace-cdc/millrace/connectors/internal/warehouse"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/files"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/floors"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/register"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/sink"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/store"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/success"
	"github.com/millrace-cdc/millrace/internal/table"
)

// job is work that a task does beside landing records. It returns when ctx has ended.
type job func(ctx context.Context)

// firstTaskJobs returns the work that task 0 does for the whole connector: it keeps the tables and the catalog, and writes the markers.
func (c *connector) firstTaskJobs(ctx context.Context, env *connect.SinkEnv, bucket store.Browser, tables *tableList) (jobs []job, _ error) {
	layout, err := c.openLayout(ctx, env)
	if err != nil {
		return nil, err
	}
	var preconditions []success.Precondition
	if layout != nil {
		options := warehouse.Options{
			Config: &c.sink.Warehouse, Env: env, Layout: layout, Floors: floors.NewStore(bucket, &c.sink.Partition.Names, env.Connector),
		}
		var registrar *register.Registrar
		if c.sink.Catalog.Enabled() {
			registrar = c.newRegistrar(env, bucket, layout)
			options.Destination = registrar
		}
		loop, err := warehouse.NewLoop(options)
		if err != nil {
			layout.Close()
			return nil, err
		}
		tables.warehouse = loop.Reporter()
		jobs = append(jobs, func(ctx context.Context) {
			defer layout.Close()
			loop.Run(ctx)
		})
		preconditions = append(preconditions, func(ctx context.Context, watermark time.Time, _ []success.Complete) error {
			return loop.AwaitFloors(ctx, watermark)
		})
		if registrar != nil {
			jobs = append(jobs, registrar.Run)
			// This comes second: once the floors are stored, the registrar has the tables that exist at the watermark.
			preconditions = append(preconditions, registrar.AddPartitions)
		}
	}
	if c.sink.Success.Enabled() {
		marker := success.NewMarker(&c.sink.Success, &c.sink.Partition, bucket, env)
		for _, precondition := range preconditions {
			marker.Require(precondition)
		}
		jobs = append(jobs, marker.Run)
	}
	return jobs, nil
}

func (c *connector) newRegistrar(env *connect.SinkEnv, bucket store.Store, layout table.Files) *register.Registrar {
	var aws objectstore.Options
	if s3, ok := c.store.(*store.Config); ok {
		aws = s3.Options()
	}
	return register.NewRegistrar(register.Options{
		Config: &c.sink.Catalog, Env: env.TaskEnv, Catalog: c.sink.Catalog.Open(aws), Store: bucket, Names: &c.sink.Partition.Names,
		Bucket: layout.Bucket(), Extension: layout.Extension(), Zone: c.TableSettings(env.Connector).Zone,
	})
}

// openLayout returns nil if the sink keeps no tables.
func (c *connector) openLayout(ctx context.Context, env *connect.SinkEnv) (table.Files, error) {
	if !c.sink.Warehouse.Enabled() {
		return nil, nil
	}
	layout, err := files.Open(ctx, c.vendor, c.store, &c.sink)
	switch {
	case connect.IsRetriable(err):
		return nil, err
	case err != nil && c.sink.Catalog.Enabled():
		return nil, fmt.Errorf("the sink cannot keep a catalog, since %w", err)
	case err != nil: // No view can read such files, but they still land and get their markers.
		env.WarnOnce("The sink stores no floors and has no table mended, since " + err.Error())
	case !c.sink.RotatesByTime():
		env.WarnOnce("A reloaded table stays suspect until all its rows have landed; set rotate.schedule.interval.ms to bound that time")
	}
	return layout, nil
}

// taskWithJobs is a task that stops its jobs before it closes the bucket.
type taskWithJobs struct {
	*sink.Task
	tables *tableList
	stop   context.CancelFunc
	// ended has a channel for each job, which is closed when the job returns.
	ended []chan struct{}
}

func startJobs(ctx context.Context, env *connect.SinkEnv, task *sink.Task, tables *tableList, jobs []job) connect.SinkTask {
	t := &taskWithJobs{Task: task, tables: tables}
	ctx, t.stop = context.WithCancel(ctx)
	for _, run := range jobs {
		ended := make(chan struct{})
		t.ended = append(t.ended, ended)
		env.Go(func() {
			defer close(ended)
			run(ctx)
		})
	}
	return t
}

func (t *taskWithJobs) Close() error {
	t.stop()
	for _, ended := range t.ended {
		<-ended
	}
	return t.Task.Close()
}
