package register

import (
	"context"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/partition"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/sinktest"
	"github.com/millrace-cdc/millrace/internal/catalog"
	"github.com/millrace-cdc/millrace/internal/java/javatime"
	"github.com/millrace-cdc/millrace/internal/table"
	"github.com/millrace-cdc/millrace/internal/testkit/tabletest"
)

var (
	id   = tabletest.Column(0, "id", "int")
	note = tabletest.Column(1, "note", "int")
)

// failer is what the fixture needs of a test or of a property test.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// fixture is a sink with two tasks and no goroutines, whose time passes only with its rounds.
type fixture struct {
	t         failer
	options   Options
	catalog   *memoryCatalog
	bucket    *memoryBucket
	worker    *sinktest.Worker
	trace     *trace
	registrar *Registrar
	reporters [2]*Reporter
	tables    []*table.Table
	now       time.Time
}

// model returns a table with the given columns, and then those of each DDL.
func model(t *testing.T, name string, versions ...[]connect.Column) *table.Table {
	p := tabletest.New(t, tabletest.Unwrap, nil)
	created := p.Create(name, versions[0]...)
	for _, columns := range versions[1:] {
		created.Alter(columns...)
	}
	return p.Table()
}

func models(t *testing.T, names ...string) (tables []*table.Table) {
	for _, name := range names {
		tables = append(tables, model(t, name, []connect.Column{id}))
	}
	return tables
}

func newFixture(t failer, tables ...*table.Table) *fixture {
	f := &fixture{
		t: t, worker: &sinktest.Worker{}, trace: &trace{}, tables: tables, now: time.Unix(1772323200, 0),
		catalog: &memoryCatalog{tables: map[string]*catalog.Table{}, partitions: map[string]map[string]string{}},
		bucket:  &memoryBucket{objects: map[string]object{}},
	}
	var partitioner partition.Config
	f.check(connect.Parse(&partitioner, connect.Props{"topics.dir": "ods"}))
	zone, err := javatime.ParseZone("UTC")
	f.check(err)
	f.options = Options{
		Config: &Config{database: "lake"}, Env: f.worker.Env(0).TaskEnv, Catalog: f.catalog, Store: f.bucket, Names: &partitioner.Names,
		Bucket: table.Bucket{Name: "b", HadoopScheme: "s3a"}, Extension: ".json", Zone: zone,
	}
	f.options.Env.Supervisor = f.trace
	f.startTask(0)
	f.startTask(1)
	return f
}

func (f *fixture) check(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatalf("%v", err)
	}
}

// startTask forgets what the task's last run held in memory, as a kill does.
func (f *fixture) startTask(task int) {
	f.reporters[task] = NewReporter(f.bucket, f.options.Names, &connect.TaskEnv{Connector: f.options.Env.Connector, Task: task})
	if task == 0 {
		f.registrar = NewRegistrar(f.options)
		f.registrar.SetTables(f.tables)
	}
}

// land publishes an object in a directory such as orders/dt=1.
func (f *fixture) land(task int, directory string) {
	key := "ods/" + directory + "/topic+0+0.json"
	f.bucket.objects[key] = object{}
	f.reporters[task].Published(key)
}

// round stores the reports and runs the registrar once. It returns what markers for the given paths would be told.
func (f *fixture) round(toMark map[string][]string) error {
	for _, reporter := range f.reporters {
		f.check(reporter.store(context.Background()))
	}
	f.now = f.now.Add(interval)
	err := f.registrar.round(context.Background(), f.now, toMark)
	f.registrar.status.show(err, f.registrar.sortedEntries(), f.now)
	return f.registrar.checkMarkable(err, toMark)
}

// settle runs rounds for as long as a retry can take.
func (f *fixture) settle() {
	for range maxRetryDelay/interval + 1 {
		_ = f.round(nil) // The test looks at the outcome.
	}
}

func (f *fixture) expectPartitions(name string, want ...string) {
	f.t.Helper()
	if got := slices.Sorted(maps.Keys(f.catalog.partitions[name])); !slices.Equal(got, want) {
		f.t.Fatalf("%s has the partitions %q, want %q", name, got, want)
	}
}

// expectShown checks the trace, and that it shows nothing if text is empty.
func (f *fixture) expectShown(text string) {
	f.t.Helper()
	if shown := f.trace.String(); !strings.Contains(shown, text) || text == "" && shown != "" {
		f.t.Fatalf("the trace says %q, want %q", shown, text)
	}
}

func (f *fixture) expectMetric(name string, want float64) {
	f.t.Helper()
	if got := f.worker.Metric("millrace_s3_catalog_" + name); got != want {
		f.t.Fatalf("%s is %v, want %v", name, got, want)
	}
}

// takeChanges returns the catalog's changes since the last call.
func (f *fixture) takeChanges() []string {
	changes := f.catalog.changes
	f.catalog.changes = nil
	return changes
}
