package iceberg

import (
	"maps"
	"strconv"

	iceberggo "github.com/apache/iceberg-go"
)

const engineName = "millrace"

// counts adds up files, under the names that a snapshot's summary has after "added-", "removed-" or "total-".
type counts map[string]int64

func (c counts) add(file iceberggo.DataFile) {
	size := file.FileSizeBytes()
	switch {
	case file.ContentType() == iceberggo.EntryContentData:
		c["data-files"]++
		c["records"] += file.Count()
	case file.ContentType() == iceberggo.EntryContentEqDeletes:
		c["delete-files"]++
		c["equality-delete-files"]++
		c["equality-deletes"] += file.Count()
	case IsVector(file) && file.ContentSizeInBytes() != nil:
		c["delete-files"]++
		c["dvs"]++
		c["position-deletes"] += file.Count()
		size = *file.ContentSizeInBytes()
	default:
		c["delete-files"]++
		c["position-delete-files"]++
		c["position-deletes"] += file.Count()
	}
	c["files-size"] += size
}

// summarize returns the summary of the snapshot that a change makes.
func summarize(change *Change, removal removal, parent *Snapshot) map[string]string {
	added, removed, partitions := counts{}, counts{}, map[string]bool{}
	for _, file := range change.Add {
		added.add(file)
		partitions[PartitionKey(file)] = true
	}
	for _, file := range removal.files {
		removed.add(file)
		partitions[PartitionKey(file)] = true
	}
	summary := map[string]string{}
	maps.Copy(summary, change.Summary)
	summary["engine-name"] = engineName
	summary["operation"] = operation(change)
	summary["changed-partition-count"] = strconv.Itoa(len(partitions))
	for name, count := range added {
		summary["added-"+name] = strconv.FormatInt(count, 10)
	}
	for name, count := range removed {
		prefix := "removed-"
		if name == "data-files" || name == "records" {
			prefix = "deleted-"
		}
		summary[prefix+name] = strconv.FormatInt(count, 10)
	}
	for _, name := range []string{"data-files", "delete-files", "records", "files-size", "position-deletes", "equality-deletes"} {
		before := "0"
		if parent != nil {
			before = parent.Summary.Get("total-" + name)
		}
		if total, err := strconv.ParseInt(before, 10, 64); err == nil { // A total that another engine left out stays unknown.
			summary["total-"+name] = strconv.FormatInt(total+added[name]-removed[name], 10)
		}
	}
	return summary
}

// operation matters to other engines: they look for conflicts with their own commits only in some kinds of snapshot.
func operation(change *Change) string {
	if change.Rewrite {
		return "replace"
	}
	if !change.touchesFiles() {
		return "append"
	}
	for _, file := range change.Add {
		if file.ContentType() == iceberggo.EntryContentData {
			return "overwrite"
		}
	}
	return "delete"
}
