package register

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"net/url"
	"path"
	"strconv"
	"sync"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/internal/objectstore"
	"github.com/millrace-cdc/millrace/connectors/internal/warehouse"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/partition"
	"github.com/millrace-cdc/millrace/connectors/s3/internal/store"
	"github.com/millrace-cdc/millrace/internal/backoff"
	"github.com/millrace-cdc/millrace/internal/table"
)

const (
	// reportLength is how many directories a report holds. Task 0 lists the bucket if it falls further behind.
	reportLength = 2000
	// maxRemembered bounds a reporter's memory. A directory that it has forgotten is only reported again.
	maxRemembered = 20000
	// lastReportTimeout bounds the wait for the bucket when a task stops.
	lastReportTimeout = 5 * time.Second
)

// report is the object in which a task names the directories that it has most recently begun to write to.
type report struct {
	// Run changes at each start of the task. The run before may have been killed with directories unreported.
	Run string `json:"run"`
	// Count is the number of directories in the whole run, of which Directories are the last.
	Count       int      `json:"count"`
	Directories []string `json:"directories"`
}

// version is the report object's metadata, which tells without a download whether it has changed.
func (r *report) version() string { return r.Run + "-" + strconv.Itoa(r.Count) }

// since returns the directories that an earlier report of the same task lacked. complete is false if there may be more.
func (r *report) since(earlier report) (directories []string, complete bool) {
	added := r.Count - earlier.Count
	if r.Run != earlier.Run || added < 0 || added > len(r.Directories) {
		return nil, false
	}
	return r.Directories[len(r.Directories)-added:], true
}

func reportsPrefix(names *partition.Names, connector string) string {
	// The prefix keeps a connector's name from being a level such as "..".
	return names.Directory(table.ReservedDirectory + "/partitions/sink-" + url.QueryEscape(connector))
}

// Reporter keeps one task's report up to date.
type Reporter struct {
	bucket store.Store
	key    string
	env    *connect.TaskEnv
	// stored is the version that the bucket has.
	stored string

	mu         sync.Mutex
	report     report
	remembered map[string]bool
}

// NewReporter returns a reporter that has stored nothing yet.
func NewReporter(bucket store.Store, names *partition.Names, env *connect.TaskEnv) *Reporter {
	return &Reporter{
		bucket: bucket, key: reportsPrefix(names, env.Connector) + strconv.Itoa(env.Task) + ".json", env: env,
		report: report{Run: rand.Text()}, remembered: map[string]bool{},
	}
}

// Published takes the key of an object that has landed. It is safe for concurrent use, and does no I/O.
func (r *Reporter) Published(key string) {
	directory, _ := path.Split(key)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.remembered[directory] {
		return
	}
	if len(r.remembered) >= maxRemembered {
		clear(r.remembered)
	}
	r.remembered[directory] = true
	r.report.Count++
	if len(r.report.Directories) == reportLength {
		r.report.Directories = r.report.Directories[1:]
	}
	r.report.Directories = append(r.report.Directories, directory)
}

// Run stores each change of the report until ctx ends.
func (r *Reporter) Run(ctx context.Context) {
	failure := warehouse.Outage{Env: r.env, What: "the bucket to store the names of new partitions"}
	defer failure.End()
	for {
		failure.Set(r.store(ctx), time.Now())
		if backoff.Sleep(ctx, interval/2) != nil {
			break
		}
	}
	// No later run follows if the connector has lost this task for good.
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastReportTimeout)
	defer cancel()
	_ = r.store(last) // Task 0 lists the bucket when it starts.
}

func (r *Reporter) store(ctx context.Context) error {
	r.mu.Lock()
	current := r.report // Published only appends, so it changes nothing that this copy holds.
	r.mu.Unlock()
	if current.version() == r.stored {
		return nil
	}
	content, err := json.Marshal(current)
	if err != nil {
		return err
	}
	if err := r.bucket.Put(ctx, r.key, current.version(), objectstore.Bytes(content)); err != nil {
		return err
	}
	r.stored = current.version()
	return nil
}
