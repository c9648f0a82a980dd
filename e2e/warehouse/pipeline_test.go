//go:build servers

package warehouse_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

type props = map[string]string

// pipeline is the one that the guides describe, on a cluster and in a bucket of its own.
type pipeline struct {
	worker *testenv.Worker
	bucket string
	// tag keeps its topics apart from other pipelines'.
	tag string
	// dbs holds each source's present server.
	dbs map[string]*testenv.MySQLServer
	// dir is where commands run. Its folder "files" is a copy of the bucket.
	dir string
	// snapshotted is a time after the snapshots, and before any other change.
	snapshotted time.Time
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// guideBlocks returns the code blocks in one language of some guides.
func guideBlocks(t testing.TB, language string, guides ...string) (blocks []string) {
	t.Helper()
	for _, name := range guides {
		guide, err := os.ReadFile("../../docs/guides/" + name)
		check(t, err)
		for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(string(guide), -1) {
			blocks = append(blocks, match[1])
		}
	}
	return blocks
}

// guideConfig returns the connector that a guide begins with, changed by the guide's later block that has the text, and then by the edits.
func guideConfig(t testing.TB, guide, text string, edits ...props) props {
	t.Helper()
	blocks := guideBlocks(t, "json", guide)
	var connector struct{ Config props }
	check(t, json.Unmarshal([]byte(blocks[0]), &connector))
	found := slices.IndexFunc(blocks, func(block string) bool { return strings.Contains(block, text) })
	if found < 1 {
		t.Fatalf("%s has no later block with %q", guide, text)
	}
	settings := strings.TrimRight(blocks[found], ",\n")
	check(t, json.Unmarshal([]byte("{"+settings+"}"), &connector.Config))
	for _, edit := range edits {
		maps.Copy(connector.Config, edit)
	}
	return connector.Config
}

// newPipeline starts a worker without connectors.
func newPipeline(t testing.TB, dbs map[string]*testenv.MySQLServer) *pipeline {
	t.Helper()
	kafka, store := testenv.Kafka(t), testenv.MinIO(t)
	workerProps := kafka.WorkerProps()
	workerProps["offset.flush.interval.ms"] = "200"
	s := &pipeline{worker: testenv.StartWorker(t, workerProps), bucket: testenv.Unique("bucket"), tag: testenv.Unique("pipeline"), dbs: dbs, dir: t.TempDir()}
	var file strings.Builder
	for key, value := range workerProps {
		fmt.Fprintf(&file, "%s=%s\r\n", key, value)
	}
	s.write(t, "worker.properties", file.String())
	store.CreateBucket(t, s.bucket)
	return s
}

func (s *pipeline) bucketProps(t testing.TB) props {
	store := testenv.MinIO(t)
	return props{
		"store.url": store.URL, "s3.region": store.Region, "s3.bucket.name": s.bucket,
		"aws.access.key.id": store.AccessKey, "aws.secret.access.key": store.SecretKey,
	}
}

// startPipeline returns once the snapshots have landed. The edits change the guide's configs.
func startPipeline(t testing.TB, dbs map[string]*testenv.MySQLServer, sourceEdits, sinkEdits props) *pipeline {
	t.Helper()
	s, kafka := newPipeline(t, dbs), testenv.Kafka(t)
	for name, db := range dbs {
		s.worker.CreateConnector(t, name, guideConfig(t, "capture-mysql.md", "transforms.shards.type", props{
			"database.password": "cdc",
			"database.hostname": db.Host, "database.port": strconv.Itoa(db.Port), "topic.prefix": s.prefix(name),
			"schema.history.internal.kafka.bootstrap.servers": kafka.Addr, "schema.history.internal.kafka.topic": "history." + s.prefix(name),
		}, sourceEdits))
	}
	s.worker.CreateConnector(t, "warehouse", guideConfig(t, "land-in-s3.md", "east,west", s.bucketProps(t), props{
		"topics.regex": s.tag + `-(east|west)\.shop\..*`, "transforms.merge.regex": s.tag + `-(east|west)\.shop\.(.*)`,
		"consumer.override.group.id": s.tag, "consumer.override.metadata.max.age.ms": "500",
		"rotate.schedule.interval.ms": "500", "millrace.success.interval.ms": "200",
		"millrace.success.sources": strings.Join(s.sources(), ","),
	}, sinkEdits))
	for _, name := range append(s.sources(), "warehouse") {
		s.worker.AwaitTasks(t, name, "RUNNING")
	}
	s.awaitLanded(t)
	s.snapshotted = time.Now()
	return s
}

func (s *pipeline) prefix(source string) string { return s.tag + "-" + source }

func (s *pipeline) sources() []string { return slices.Sorted(maps.Keys(s.dbs)) }

func (s *pipeline) write(t testing.TB, name, content string) {
	t.Helper()
	path := filepath.Join(s.dir, name)
	check(t, os.MkdirAll(filepath.Dir(path), 0o700))
	check(t, os.WriteFile(path, []byte(content), 0o700))
}

func (s *pipeline) put(t testing.TB, connector, action string) {
	t.Helper()
	s.worker.Call(t, http.MethodPut, "/connectors/"+connector+"/"+action, nil, nil)
}

// result is how a command ended.
type result struct {
	stdout, stderr string
	status         int
}

func (r result) String() string {
	return fmt.Sprintf("exit status %d\n%s\n%s", r.status, r.stdout, r.stderr)
}

// expect fails unless the command ended with a status, and printed each of the texts.
func (r result) expect(t testing.TB, status int, texts ...string) result {
	t.Helper()
	if r.status != status {
		t.Fatalf("want exit status %d, got %s", status, r)
	}
	for _, text := range texts {
		if !strings.Contains(r.stdout+r.stderr, text) {
			t.Errorf("%q is not in: %s", text, r)
		}
	}
	return r
}

func (s *pipeline) run(t testing.TB, stdin string, command ...string) result {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	var stdout, stderr strings.Builder
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = s.dir, strings.NewReader(stdin), &stdout, &stderr
	cmd.Env = []string{
		"PATH=" + filepath.Join(s.dir, "bin") + ":" + filepath.Dir(testenv.Binary(t)) + ":" + os.Getenv("PATH"), "HOME=" + s.dir, "LC_ALL=C.UTF-8",
		"JAVA_HOME=" + os.Getenv("JAVA_HOME"), "AWS_EC2_METADATA_DISABLED=true", "GORACE=atexit_sleep_ms=0",
		"MILLRACE_URL=" + s.worker.URL, "MILLRACE_WORKER=worker.properties", "FILES=" + filepath.Join(s.dir, "files"),
		"WHEN=" + s.snapshotted.Format(time.RFC3339Nano),
	}
	if err := cmd.Run(); !errors.As(err, new(*exec.ExitError)) {
		check(t, err)
	}
	return result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

func (s *pipeline) millrace(t testing.TB, args ...string) result {
	t.Helper()
	return s.run(t, "", append([]string{testenv.Binary(t)}, args...)...)
}

// verify leaves out the shop's table without a key, which cannot be compared if its rows are unwrapped.
func (s *pipeline) verify(t testing.TB, flags ...string) result {
	t.Helper()
	return s.millrace(t, slices.Concat([]string{"verify", "warehouse", "--timeout", testenv.Timeout.String(), "--skip-table", "shop_keyless"}, s.sources(), flags)...)
}

// hive waits until no table is suspect.
func (s *pipeline) hive(t testing.TB, flags ...string) string {
	t.Helper()
	var printed result
	testenv.Eventually(t, func() error {
		printed = s.millrace(t, slices.Concat([]string{"hive", "warehouse", "--location", filepath.Join(s.dir, "files")}, s.sources(), flags)...)
		if strings.Contains(printed.stderr, "suspect: ") {
			return errors.New(printed.stderr)
		}
		return nil
	})
	return printed.expect(t, 0).stdout
}

// awaitLanded waits until all has landed, which verify must then confirm, and copies the bucket.
func (s *pipeline) awaitLanded(t testing.TB) {
	t.Helper()
	s.verify(t).expect(t, 0)
	s.copyBucket(t)
}

func (s *pipeline) copyBucket(t testing.TB) {
	t.Helper()
	check(t, os.RemoveAll(filepath.Join(s.dir, "files")))
	for key, content := range s.objects(t) {
		s.write(t, filepath.Join("files", key), string(content))
	}
}

func (s *pipeline) objects(t testing.TB) map[string][]byte {
	t.Helper()
	return testenv.MinIO(t).Objects(t, s.bucket)
}
