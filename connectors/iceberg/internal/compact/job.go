package compact

import (
	"context"

	iceberggo "github.com/apache/iceberg-go"

	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/datafile"
	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/fileset"
)

// enabledProperty turns compaction off for a table that something else compacts.
const enabledProperty = "millrace.compaction.enabled"

// job is rewrites that are committed together. While it runs, it shares nothing with the table's writer.
type job struct {
	store    fileset.Store
	schema   *datafile.Schema
	options  datafile.Options
	watcher  Watcher
	sorted   bool
	rewrites []*rewrite
	// wasted is [planner.wasted] after the job.
	wasted int64
}

// planJob returns the work that is due once an edit is committed, or nil.
func (c *Compactor) planJob(edit *fileset.Edit, allowCostly bool) (*job, error) {
	set, m := c.set, c.set.Metadata
	// Rows that an equality delete hides would come back in a new file.
	if set.EqualityDeletes != "" || !m.Properties.GetBool(enabledProperty, true) {
		return nil, nil
	}
	options, err := datafile.ParseOptions(m.Properties)
	if err != nil {
		return nil, err
	}
	files, deleteFiles := measure(set, edit, c.owner)
	p := planner{target: max(options.TargetFileSize, 1), deleteFiles: max(deleteFiles, c.reservedFiles), allowCostly: allowCostly, wasted: c.wasted}
	groups := p.plan(files)
	if len(groups) == 0 {
		return nil, nil
	}
	schema := m.Schema()
	if m.FormatVersion >= 3 {
		schema = iceberggo.SchemaWithRowLineage(schema)
	}
	j := &job{store: set.Store, options: options, wasted: p.wasted}
	for _, group := range groups {
		j.rewrites = append(j.rewrites, newRewrite(group, edit, set.Store.Space.Pool))
	}
	j.schema, err = datafile.NewSchema(schema)
	return j, err
}

// A position delete file that is not written yet is taken to have newDeleteFile bytes, and bytesPerDelete for each row.
const newDeleteFile, bytesPerDelete = 1200, 2

// measure returns what a scan reads once an edit is committed.
func measure(set *fileset.Set, edit *fileset.Edit, owner Owner) (files []usage, deleteFiles int) {
	deleteFiles, deleteBytes := set.DeleteFiles()
	var committedDead int64
	for _, file := range set.Files {
		committedDead += file.Dead.Cardinality()
	}
	hasDeletes := map[string]bool{}
	for _, file := range set.Files {
		hasDeletes[file.Partition] = hasDeletes[file.Partition] || !file.Dead.IsEmpty()
	}
	for _, file := range edit.Files(set) {
		size, rows, live := file.Entry.FileSizeBytes(), file.Entry.Count(), edit.LiveRows(file)
		if live <= 0 || file.Entry.FileFormat() != iceberggo.ParquetFile {
			continue
		}
		dead := file.Dead.Cardinality()
		f := usage{file: file, partition: file.Partition, live: share(size, live, rows), outdated: owner.IsOutdated(file)}
		f.bytes = size + share(deleteBytes, dead, committedDead) + bytesPerDelete*(rows-live-dead)
		if live < rows && !hasDeletes[file.Partition] {
			hasDeletes[file.Partition] = true
			f.bytes += newDeleteFile
			deleteFiles++
		}
		files = append(files, f)
	}
	if set.Metadata.FormatVersion >= 3 {
		deleteFiles = min(deleteFiles, fileset.MaxDeleteFiles)
	}
	return files, deleteFiles
}

func share(total, part, whole int64) int64 {
	return int64(float64(total) * float64(part) / float64(max(whole, 1)))
}

func (j *job) inputBytes() (sum int64) {
	for _, r := range j.rewrites {
		for _, in := range r.inputs {
			sum += in.planned.Entry.FileSizeBytes()
		}
	}
	return sum
}

func (j *job) run(ctx context.Context) error {
	for _, r := range j.rewrites {
		err := r.run(ctx, j)
		if err != nil {
			return err
		}
	}
	return nil
}

// end frees the job's space, and lets the watcher hand over what it has seen.
func (j *job) end() {
	for _, r := range j.rewrites {
		r.origins.Free()
	}
	if j.watcher != nil {
		j.watcher.End()
	}
}
