package iceberg

import (
	"context"
	"errors"
	"iter"
	"maps"
	"math"
	"path"
	"slices"
	"strings"
	"time"

	iceberggo "github.com/apache/iceberg-go"
)

const (
	// commitWindow is how long before its snapshot's time a new file may have been named.
	commitWindow = 24 * time.Hour
	// orphanAge is how long before the latest snapshot an orphan must have been named.
	//
	// A commit succeeds only on the snapshot that it was checked against, and its own time is later than that one's. So once
	// the latest snapshot is more than commitWindow younger than a file, no commit can add the file, however slow its writer or
	// late its request. The two days beyond that allow for other engines, whose clocks may put a snapshot before its parent.
	orphanAge = 3 * 24 * time.Hour
)

// visitNeeded visits the locations of the files that the table's snapshots and properties need, as far as they may be among the candidates.
//
// A snapshot of ours has only its parent's files and new ones. So if the table has the parent too, and the caller says through
// isNew that no candidate is among the new files, the snapshot is not read. Nor is another engine's from before the candidates,
// or a manifest that skip names.
func visitNeeded(ctx context.Context, store FileIO, m *Metadata, candidates iter.Seq[string], isNew func(*Snapshot) bool, skip func(iceberggo.ManifestFile) bool, visit func(location string)) error {
	earliest := int64(math.MaxInt64)
	for location := range candidates {
		named, _ := namedAt(m, location) // Another engine's file may be of any age.
		earliest = min(earliest, named.Add(-commitWindow).UnixMilli())
	}
	// This relies on another engine's clock, so it never leaves out the files of the latest snapshot.
	predates := func(s *Snapshot) bool { return !s.Ours() && s.ID != m.HeadID() && s.Millis < earliest }
	for _, location := range attachments(maps.All(m.Properties)) {
		visit(location)
	}
	byID, seen := m.snapshotsByID(), map[string]bool{}
	for _, snapshot := range m.Snapshots {
		visit(snapshot.ManifestList)
		for _, location := range attachments(snapshot.Summary.All()) {
			visit(location)
		}
		var parent *Snapshot
		if snapshot.ParentID != nil {
			parent = byID[*snapshot.ParentID]
		}
		if predates(snapshot) || snapshot.Ours() && isNew(snapshot) && parent != nil && !predates(parent) {
			continue
		}
		list, err := readManifestList(ctx, store, snapshot)
		if err != nil {
			return err
		}
		for _, manifest := range list {
			visit(manifest.FilePath())
			if seen[manifest.FilePath()] || skip(manifest) {
				continue
			}
			seen[manifest.FilePath()] = true
			entries, err := readManifest(ctx, store, manifest)
			if err != nil {
				return err
			}
			for _, e := range entries {
				visit(e.DataFile().FilePath())
			}
		}
	}
	return nil
}

// filesOnlyOf returns the files of expired snapshots that the table does not need.
// It compares the files' names alone, since engines spell one bucket as s3:// or s3a://.
func filesOnlyOf(ctx context.Context, store FileIO, m *Metadata, expired []*Snapshot) ([]string, error) {
	unneeded := map[string]string{}
	mayGo := func(location string) bool {
		_, ours := namedAt(m, location)
		return ours || !keepsOthersHistory(m)
	}
	add := func(location string) {
		if mayGo(location) {
			unneeded[path.Base(location)] = location
		}
	}
	manifests, uses := map[string]iceberggo.ManifestFile{}, map[string]int{}
	var latest int64
	for _, snapshot := range expired {
		latest = max(latest, snapshot.SequenceNumber)
		for _, location := range append(attachments(snapshot.Summary.All()), snapshot.ManifestList) {
			add(location)
		}
		list, err := readManifestList(ctx, store, snapshot)
		if err != nil && !errors.Is(err, ErrNoSuchFile) { // Another writer may be deleting the same files.
			return nil, err
		}
		for _, manifest := range list {
			if mayGo(manifest.FilePath()) {
				manifests[manifest.FilePath()] = manifest
			}
			uses[manifest.FilePath()]++
		}
	}
	isNew := func(s *Snapshot) bool { return s.SequenceNumber > latest }

	// The first pass reads only manifest lists. It finds the manifests that are still in use, whose files need no look.
	err := visitNeeded(ctx, store, m, maps.Keys(manifests), isNew, func(iceberggo.ManifestFile) bool { return true }, func(location string) { delete(manifests, location) })
	if err != nil {
		return nil, err
	}
	for location, manifest := range manifests {
		add(location)
		entries, err := readManifest(ctx, store, manifest)
		if err != nil && !errors.Is(err, ErrNoSuchFile) {
			return nil, err
		}
		for _, e := range entries {
			add(e.DataFile().FilePath())
		}
	}
	// A snapshot lists a data file once, so a manifest that all the expired snapshots had lists none of those found.
	// That leaves out the bulk of a large table. It is not so for delete manifests, since vectors share files.
	unchanged := func(manifest iceberggo.ManifestFile) bool {
		return manifest.ManifestContent() == iceberggo.ManifestContentData && uses[manifest.FilePath()] == len(expired)
	}
	err = visitNeeded(ctx, store, m, maps.Values(unneeded), isNew, unchanged, func(location string) { delete(unneeded, path.Base(location)) })
	return slices.Sorted(maps.Values(unneeded)), err
}

// orphans returns our files that the table does not need, and that no commit can add to it.
func orphans(ctx context.Context, store FileIO, m *Metadata, now time.Time) ([]string, error) {
	head := m.Head()
	if head == nil {
		return nil, nil
	}
	limit := time.UnixMilli(min(head.Millis, now.UnixMilli())).Add(-orphanAge)
	unneeded := map[string]string{}
	for _, directory := range []string{m.dataDirectory(), m.metadataDirectory()} {
		err := store.List(ctx, directory+"/", func(location string) {
			named, ours := namedAt(m, location)
			wanted := strings.HasSuffix(location, ".metadata.json") && !m.Properties.GetBool(deleteOldMetadata, false)
			if ours && named.Before(limit) && !wanted {
				unneeded[path.Base(location)] = location
			}
		})
		if err != nil {
			return nil, err
		}
	}
	if len(unneeded) == 0 {
		return nil, nil
	}
	keep := func(location string) { delete(unneeded, path.Base(location)) }
	keep(m.File)
	for _, entry := range m.MetadataLog {
		keep(entry.File)
	}
	isNew := func(s *Snapshot) bool { return time.UnixMilli(s.Millis).Add(-commitWindow).After(limit) }
	err := visitNeeded(ctx, store, m, maps.Values(unneeded), isNew, func(iceberggo.ManifestFile) bool { return false }, keep)
	return slices.Sorted(maps.Values(unneeded)), err
}
