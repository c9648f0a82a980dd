package servers

import (
	"encoding/xml"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/magiconair/properties"
)

func TestTheCacheKeepsOnlyACompleteInstall(t *testing.T) {
	t.Setenv("MILLRACE_CACHE", t.TempDir())
	broken := errors.New("the download broke off")
	if _, err := cached("tool", func(dir string) error { return errors.Join(writeFile(filepath.Join(dir, "half"), ""), broken) }); !errors.Is(err, broken) {
		t.Fatalf("got %v", err)
	}
	installs := 0
	for range 2 {
		dir, err := cached("tool", func(dir string) error {
			installs++
			return writeFile(filepath.Join(dir, "whole"), "")
		})
		if files, _ := filepath.Glob(filepath.Join(dir, "[a-z]*")); err != nil || !slices.Equal(files, []string{filepath.Join(dir, "whole")}) {
			t.Fatalf("got %v, %v", files, err)
		}
	}
	if installs != 1 {
		t.Errorf("it was installed %d times", installs)
	}
}

func TestPropertiesReadBackWithLaterLayersOnTop(t *testing.T) {
	path := filepath.Join(t.TempDir(), "worker.properties")
	const awkward = "C:\\new\nline=2"
	if err := writeProperties(path, map[string]string{"a": "1", "b": awkward}, map[string]string{"a": "2"}); err != nil {
		t.Fatal(err)
	}
	read, err := properties.LoadFile(path, properties.UTF8)
	if err != nil || read.Len() != 2 || read.Map()["a"] != "2" || read.Map()["b"] != awkward {
		t.Errorf("got %v, %v", read, err)
	}
}

func TestAnExclusionAppliesToEveryDependency(t *testing.T) {
	var pom struct {
		Dependencies []struct {
			Version  string   `xml:"version"`
			Excluded []string `xml:"exclusions>exclusion>artifactId"`
		} `xml:"dependencies>dependency"`
	}
	if err := xml.Unmarshal([]byte(renderPOM([]string{"g:a:1", "-g:unwanted", "g:b:2"})), &pom); err != nil || len(pom.Dependencies) != 2 {
		t.Fatalf("got %+v, %v", pom, err)
	}
	for i, version := range []string{"1", "2"} {
		if d := pom.Dependencies[i]; d.Version != version || !slices.Equal(d.Excluded, []string{"unwanted"}) {
			t.Errorf("got %+v", d)
		}
	}
}

func TestPollEndsWithSuccessOrTheLastError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		notYet := errors.New("not yet")
		readyAt := time.Now().Add(time.Minute)
		check := func() error {
			if time.Now().Before(readyAt) {
				return notYet
			}
			return nil
		}
		if err := Poll(t.Context(), time.Second, check); !errors.Is(err, notYet) {
			t.Errorf("a short wait gave %v", err)
		}
		if err := Poll(t.Context(), time.Hour, check); err != nil || time.Since(readyAt) > time.Second {
			t.Errorf("a long wait gave %v, %s late", err, time.Since(readyAt))
		}
	})
}

func TestServersDoNotInheritTheDevelopersSettings(t *testing.T) {
	for _, name := range []string{"AWS_PROFILE", "CONNECT_BOOTSTRAP_SERVERS", "MINIO_ROOT_USER"} {
		t.Setenv(name, "of-the-developer")
	}
	env := inheritedEnvironment()
	if strings.Contains(strings.Join(env, " "), "of-the-developer") || !slices.Contains(env, "PATH="+os.Getenv("PATH")) {
		t.Error("want PATH, and no setting of AWS, Connect or MinIO")
	}
}

func TestAConnectorWithoutTasksIsNotRunning(t *testing.T) {
	running, failed := State{State: "RUNNING"}, State{ID: 1, State: "FAILED", Trace: "no bucket"}
	if (Status{Connector: running}).TasksAre("RUNNING") == nil || (Status{Tasks: []State{running}}).TasksAre("RUNNING") != nil {
		t.Error("TasksAre must need at least one task")
	}
	mixed := Status{Tasks: []State{running, failed}}
	for _, err := range []error{mixed.TasksAre("RUNNING"), mixed.Failure()} {
		if err == nil || !strings.Contains(err.Error(), failed.Trace) {
			t.Errorf("got %v, want the failed task's trace", err)
		}
	}
}
