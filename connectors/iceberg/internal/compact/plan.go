package compact

import (
	"cmp"
	"maps"
	"slices"

	"github.com/millrace-cdc/millrace/connectors/iceberg/internal/fileset"
)

// A scan may read twice the bytes of a freshly written table, and twice its files plus ten.
// Compaction starts a little below both limits, since writing goes on while it runs.
const (
	maxBytesRatio = 1.7
	spareFiles    = 8
)

const (
	// Much of a file below tinyFile is headers and a footer, which a merge saves.
	tinyFile = 64 << 10
	// maxInputs limits the files that are open at once.
	maxInputs = 16
	// A file is far larger than others if it has gapRatio times their bytes together, and more than cheapFile.
	gapRatio, cheapFile = 4, 512 << 10
	// A merge of files with far larger ones is costly if it copies more than maxCopied bytes for each of theirs.
	maxCopied = 16
	// A job ends after this many files' worth of bytes, or this many merges, so that its work is committed soon.
	maxJobFiles, maxJobMerges = 2, 256
)

// usage is what the planner knows of a data file.
type usage struct {
	file      *fileset.File
	partition string
	// bytes is what a scan reads for the file, with its share of the delete files. live is the part that its live rows need.
	bytes, live int64
	// outdated means that the file holds a column that the table has dropped.
	outdated bool
}

// planner chooses what to compact. It does no I/O.
type planner struct {
	// target is the size of a freshly written file.
	target      int64
	deleteFiles int
	allowCostly bool
	// wasted counts the bytes that were copied in cheap merges while a better, costly one had to wait.
	// That one is made once it has cost as much to put it off. A plan brings the count up to date.
	wasted int64
}

// plan returns groups of files, each of which should become one file. It returns none while the table is within its limits.
func (p *planner) plan(files []usage) [][]usage {
	byPartition := map[string][]usage{}
	for _, f := range files {
		byPartition[f.partition] = append(byPartition[f.partition], f)
	}
	var partitions [][]usage
	for _, name := range slices.Sorted(maps.Keys(byPartition)) {
		slices.SortStableFunc(byPartition[name], func(a, b usage) int { return cmp.Compare(a.live, b.live) })
		partitions = append(partitions, byPartition[name])
	}
	groups := p.reduceBytes(partitions)
	if len(groups) == 0 {
		groups = p.reduceFiles(partitions)
	}
	if len(groups) == 0 {
		groups = p.pack(partitions, func(partition []usage, i int) bool { return partition[i].outdated })
	}
	var size int64
	for i, group := range groups {
		if i == maxJobMerges || size >= maxJobFiles*p.target {
			return groups[:i]
		}
		size += liveBytes(group)
	}
	return groups
}

func liveBytes(files []usage) (sum int64) {
	for _, f := range files {
		sum += f.live
	}
	return sum
}

// isTiny also makes sure that two such files fit into one.
func (p *planner) isTiny(f usage) bool { return f.live < min(tinyFile, p.target/2) }

// needed estimates what a file adds to a freshly written partition. Of its tiny files only the largest counts.
func (p *planner) needed(partition []usage, i int) int64 {
	if i+1 < len(partition) && p.isTiny(partition[i+1]) {
		return 0
	}
	return partition[i].live
}

// reduceBytes rewrites the files that are mostly dead rows or overhead, once the whole table is.
func (p *planner) reduceBytes(partitions [][]usage) [][]usage {
	var read, fresh int64
	for _, partition := range partitions {
		for i, f := range partition {
			read += f.bytes
			fresh += p.needed(partition, i)
		}
	}
	if float64(read) <= maxBytesRatio*float64(fresh) {
		return nil
	}
	return p.pack(partitions, func(partition []usage, i int) bool {
		f := partition[i]
		return float64(f.bytes) > maxBytesRatio*float64(p.needed(partition, i)) || i > 0 && p.isTiny(f)
	})
}

// pack puts the chosen files of each partition into groups.
func (p *planner) pack(partitions [][]usage, chosen func(partition []usage, i int) bool) (groups [][]usage) {
	for _, partition := range partitions {
		var files []usage
		for i, f := range partition {
			if chosen(partition, i) {
				files = append(files, f)
			}
		}
		for len(files) > 0 {
			n := max(p.fitting(files), 1)
			groups, files = append(groups, files[:n]), files[n:]
		}
	}
	return groups
}

// fitting returns how many of the first files fit into one.
func (p *planner) fitting(files []usage) (n int) {
	for n < min(len(files), maxInputs) && liveBytes(files[:n+1]) <= p.target*3/2 {
		n++
	}
	return n
}

// reduceFiles merges files while there are too many, first where that copies the least for each file it saves.
func (p *planner) reduceFiles(partitions [][]usage) [][]usage {
	excess := p.deleteFiles - spareFiles
	for _, partition := range partitions {
		excess += p.extraFiles(partition)
	}
	if excess <= 0 {
		return nil
	}
	var groups [][]usage
	for _, partition := range partitions {
		n := p.chooseMerge(partition, p.extraFiles(partition) >= spareFiles)
		for n > 0 {
			groups, partition = append(groups, partition[:n]), partition[n:]
			n = 0
			if len(partition) > maxInputs { // There is a backlog, as in a table that nothing has compacted.
				n = p.bestMerge(partition, false)
			}
		}
	}
	slices.SortStableFunc(groups, func(a, b []usage) int {
		return cmp.Compare(liveBytes(a)/int64(len(a)-1), liveBytes(b)/int64(len(b)-1))
	})
	for i, group := range groups {
		if excess <= 0 {
			return groups[:i]
		}
		excess -= len(group) - 1
	}
	return groups
}

// extraFiles returns by how many a partition's data files are more than twice a fresh one's. The estimate errs on the high side.
func (p *planner) extraFiles(partition []usage) int {
	return len(partition) - 2*int(liveBytes(partition)/p.target*9/10+1)
}

// chooseMerge is bestMerge if that is due, and otherwise the best cheap merge. urgent means that the next commit would pass the limit.
func (p *planner) chooseMerge(files []usage, urgent bool) int {
	best, cheap := p.bestMerge(files, true), p.bestMerge(files, false)
	switch {
	case best == cheap:
	case p.allowCostly, cheap == 0 && urgent, p.wasted >= liveBytes(files[:best]):
		p.wasted = 0
	default:
		p.wasted += liveBytes(files[:cheap])
		return cheap
	}
	return best
}

// bestMerge returns how many of the smallest files to merge, or 0. It picks the merge that makes its largest
// file grow by the greatest factor, since a row that is copied into a far larger file is not copied often.
func (p *planner) bestMerge(files []usage, allowCostly bool) (best int) {
	var bestGrowth float64
	for n := p.fitting(files); n >= 2; n-- {
		growth := float64(liveBytes(files[:n-1])+1) / float64(files[n-1].live+1)
		if growth > bestGrowth && (allowCostly || !isCostly(files[:n])) {
			best, bestGrowth = n, growth
		}
	}
	return best
}

// isCostly keeps a few updates from setting off a merge of the large files that a load has left.
func isCostly(files []usage) bool {
	for i := 1; i < len(files); i++ {
		smaller := liveBytes(files[:i])
		if files[i].live > max(gapRatio*smaller, cheapFile) && liveBytes(files) > maxCopied*smaller {
			return true
		}
	}
	return false
}
