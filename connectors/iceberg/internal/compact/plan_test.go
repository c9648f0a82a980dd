package compact

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/fileset"
)

// sizeModel is a table of which only the sizes of the files are known.
type sizeModel struct {
	planner         planner
	files           []usage
	written, copied int64
}

func (m *sizeModel) add(partition int, size int64) {
	m.files = append(m.files, usage{file: &fileset.File{}, partition: strconv.Itoa(partition), bytes: size, live: size})
	m.written += size
}

// kill deletes rows evenly from all files.
func (m *sizeModel) kill(size int64) {
	share := float64(size) / float64(liveBytes(m.files))
	for i := range m.files {
		m.files[i].live -= int64(share * float64(m.files[i].live))
	}
}

func (m *sizeModel) compact(t rapid.TB) {
	for range 1000 {
		groups := m.planner.plan(m.files)
		if len(groups) == 0 {
			return
		}
		for _, group := range groups {
			m.files = slices.DeleteFunc(m.files, func(f usage) bool { return slices.Contains(group, f) })
			size := liveBytes(group)
			m.files = append(m.files, usage{file: &fileset.File{}, partition: group[0].partition, bytes: size, live: size})
			m.copied += size
		}
	}
	t.Fatal("compaction does not end")
}

func (m *sizeModel) checkLimits(t rapid.TB, commit int) {
	live := map[string]int64{}
	var read int64
	for _, f := range m.files {
		live[f.partition] += f.live
		read += f.bytes
	}
	freshFiles := 0
	for _, size := range live {
		freshFiles += int((size + m.planner.target - 1) / m.planner.target)
	}
	if len(m.files)+m.planner.deleteFiles > 2*freshFiles+10 || read > 2*liveBytes(m.files) {
		t.Fatalf("commit %d: %d files of %d bytes, for %d fresh ones of %d", commit, len(m.files), read, freshFiles, liveBytes(m.files))
	}
}

func TestPlansKeepTheLimitsAndCopyLittle(t *testing.T) {
	const megabyte = 1 << 20
	random := rand.New(rand.NewPCG(1, 1))
	for _, workload := range []struct {
		name                     string
		loadedFiles, deleteFiles int
		commit                   func(m *sizeModel, commit int)
		maxCopies                float64
	}{
		{"small appends", 0, 0, func(m *sizeModel, _ int) { m.add(0, 100<<10) }, 6},
		{"large appends", 0, 0, func(m *sizeModel, _ int) { m.add(0, 10*megabyte) }, 2},
		{"uneven appends", 0, 0, func(m *sizeModel, _ int) { m.add(0, 1000<<random.IntN(12)) }, 6},
		{"appends by day", 0, 0, func(m *sizeModel, commit int) { m.add(commit/100, megabyte) }, 4},
		{"few updates", 1, 3, func(m *sizeModel, _ int) { m.kill(20 << 10); m.add(0, 20<<10) }, 8},
		{"many updates", 10, 3, func(m *sizeModel, _ int) { m.kill(5 * megabyte); m.add(0, 5*megabyte) }, 3},
	} {
		t.Run(workload.name, func(t *testing.T) {
			m := &sizeModel{planner: planner{target: 128 * megabyte, deleteFiles: workload.deleteFiles}}
			for range workload.loadedFiles {
				m.add(0, 120*megabyte)
			}
			m.written = 0
			for commit := range 1000 {
				workload.commit(m, commit)
				m.checkLimits(t, commit)
				m.compact(t)
			}
			copies := float64(m.copied) / float64(m.written)
			t.Logf("%.1f copies", copies)
			if copies > workload.maxCopies {
				t.Errorf("each byte is copied %.1f times, want at most %.0f", copies, workload.maxCopies)
			}
		})
	}
}

func TestCostlyMergesWaitUntilTheyAreAllowed(t *testing.T) {
	const partitions = 30
	m := &sizeModel{planner: planner{target: 128 << 20, deleteFiles: partitions}}
	for partition := range partitions {
		m.add(partition, 50<<20)
		m.add(partition, 5000)
	}
	m.compact(t)
	if m.copied > 0 {
		t.Errorf("%d bytes were copied for a few rows", m.copied)
	}
	m.planner.allowCostly = true
	m.compact(t)
	m.checkLimits(t, 0)
}

func TestCompactionEndsWhateverTheSizes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size := rapid.Map(rapid.IntRange(8, 30), func(bits int) int64 { return 3 << bits / 2 })
		m := &sizeModel{planner: planner{target: size.Draw(t, "target"), allowCostly: true}}
		for _, bytes := range rapid.SliceOfN(size, 1, 60).Draw(t, "files") {
			m.add(rapid.IntRange(0, 2).Draw(t, "partition"), bytes)
		}
		m.kill(m.written * rapid.Int64Range(0, 9).Draw(t, "tenths dead") / 10)
		m.compact(t)
		m.checkLimits(t, 0)
	})
}

func TestUpdatesAfterALoadCopyLittle(t *testing.T) {
	const update = 300 << 10
	for loads := 1; loads <= 60; loads += 5 {
		m := &sizeModel{planner: planner{target: 512 << 20, deleteFiles: 3}}
		for range loads {
			for range 3 {
				m.add(0, 5<<20)
			}
			m.compact(t)
		}
		m.copied = 0
		maxCopies := map[int]int64{1: 0, 5: maxCopied, 1000: 11}
		for commit := 1; commit <= 1000; commit++ {
			m.kill(update)
			m.add(0, update)
			m.checkLimits(t, commit)
			m.compact(t)
			if limit, found := maxCopies[commit]; found && m.copied > limit*int64(commit)*update {
				t.Errorf("after %d loads, %d commits have copied %d bytes", loads, commit, m.copied)
			}
		}
	}
}
