package mysql

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/capture"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/gaps"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/gaps/detect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/gaps/settings"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/history"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// startGaps records the gaps between what earlier tasks have delivered and what this one will.
// The record of the start comes last, so that the next task finds the same gaps if this one is killed.
type startGaps struct {
	source     capture.Source
	schema     *capture.Schema
	out        *capture.Output
	historyLog connect.Log
	plan       plan
	epoch      capture.Epoch
	// offset is nil if none is stored, and stored is what the plan has read from it.
	offset connect.SourceOffset
	stored position.Stored
	// stop is where a task last stopped, or nil if that is unknown.
	stop *gaps.Stop
}

// recordAtSnapshot is for a snapshot that does not continue the binlog. captured lists the tables that it has found.
func (g *startGaps) recordAtSnapshot(ctx context.Context, at position.Position, captured []tabledef.TableID) error {
	defined, err := history.EverDefined(ctx, g.historyLog, g.source.Config.Records.Prefix, math.MaxInt64)
	if err != nil {
		return err
	}
	exists := map[connect.TableName]bool{}
	for _, id := range captured {
		exists[g.source.GapName(id)] = true
	}
	records := g.dropped(defined, at, func(id tabledef.TableID) bool { return exists[g.source.GapName(id)] })
	if len(defined) > 0 || g.offset != nil {
		records = append(records, g.stale(captured, "the connector started over, and did not read the binlog up to "+at.String()))
	}
	return g.append(ctx, records, at, time.Now().Unix())
}

// recordAtOffset is for a start from a position at which the schema has the tables' definitions.
func (g *startGaps) recordAtOffset(ctx context.Context) error {
	if !g.source.Config.Streams() {
		return nil
	}
	rules, tables := detect.NewRules(g.source.Config, g.source.Server.MariaDB), g.schema.CapturedDefinitions()
	last, _ := g.source.Gaps.LastRun()
	var records []gaps.Record
	if last == nil || g.plan.continuity != capture.OwnOffset || g.plan.first == rebuildHistory {
		defined, err := g.schema.DefinedBefore(ctx)
		if err != nil {
			return err
		}
		records = g.dropped(defined, g.certainStart(), g.mayExist)
		missed, err := g.missedChanges(ctx, rules, last != nil || len(defined) > 0)
		if err != nil {
			return err
		}
		if missed != "" {
			records = append(records, g.stale(g.schema.CapturedTables(), missed), gaps.Record{Kind: gaps.Stale, All: true, Cause: missed})
		}
	}
	findings, err := g.ofChangesSince(ctx, last, rules, tables)
	if err != nil {
		return err
	}
	seconds, _ := g.offset["ts_sec"].(int64)
	seconds = cmp.Or(seconds, g.stored.FileTime) // A task that has read no change stores no time.
	return g.append(ctx, append(records, g.source.GapRecords(findings, gaps.Place{})...), g.plan.start.Position, seconds)
}

// missedChanges says why every table may lack changes, or "".
func (g *startGaps) missedChanges(ctx context.Context, rules *detect.Rules, hasRunBefore bool) (cause string, _ error) {
	isDebeziums := g.stored.Dated && !g.stored.HasChecksum
	switch {
	case g.plan.first == rebuildHistory && g.plan.continuity == capture.OwnOffset:
		return "the schema history was rebuilt, so earlier gaps are unknown", nil
	case g.plan.continuity == capture.OwnOffset, g.stop == nil && (isDebeziums || !hasRunBefore):
		return "", nil
	}
	srv := g.source.Server
	move := detect.Move{From: g.stop, To: g.plan.start.Position, ServerID: srv.ID, LogReplaced: g.epoch.LogReplaced}
	if !move.IsInAnotherLog() {
		return rules.OfMove(move), nil
	}
	conn, err := srv.Dial(ctx)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	head, err := srv.Head(conn)
	move.Executed = head.GTIDs
	return rules.OfMove(move), err
}

// ofChangesSince finds the gaps that another epoch or other settings leave. last is nil at the first start that records gaps.
func (g *startGaps) ofChangesSince(ctx context.Context, last *gaps.Start, rules *detect.Rules, tables []*tabledef.Table) (findings []detect.Finding, _ error) {
	previous := g.epoch.Previous
	if last != nil {
		previous = last.Epoch
	}
	if previous != 0 && previous != g.epoch.Number {
		findings = rules.OfNewEpoch(tables)
	}
	if last == nil || last.Settings.Equal(settings.Of(g.source.Config)) {
		return findings, nil
	}
	undefined, err := g.undefinedTables(ctx)
	return append(findings, rules.OfSettings(last.Settings, tables, undefined, g.schema.TopicOf)...), err
}

// undefinedTables asks the server for the tables that a partial history has left out.
func (g *startGaps) undefinedTables(ctx context.Context) ([]tabledef.TableID, error) {
	if stored := g.source.Config.History; !stored.OnlyTables && !stored.OnlyDatabases {
		return nil, nil
	}
	conn, err := g.source.Server.Dial(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	ids, err := conn.Tables()
	return slices.DeleteFunc(ids, g.schema.Knows), err
}

// certainStart returns the start in this server's binlog, or zero if only its GTIDs are certain.
func (g *startGaps) certainStart() position.Position {
	isOwn := g.plan.continuity == capture.OwnOffset && g.stored.ServerID == g.source.Server.ID && !g.epoch.LogReplaced
	if g.plan.start.ByGTID && !isOwn {
		return position.Position{}
	}
	return g.plan.start.Position
}

func (g *startGaps) mayExist(id tabledef.TableID) bool {
	return g.schema.Knows(id) || g.schema.IsUndefined(id) || g.out.IsSetAside(g.source.GapName(id).String())
}

// dropped gives a floor to each table that was dropped while no gaps were recorded.
func (g *startGaps) dropped(defined []tabledef.TableID, at position.Position, mayExist func(tabledef.TableID) bool) []gaps.Record {
	var findings []detect.Finding
	for _, id := range defined {
		if g.source.Config.Filter.Captures(id) && !mayExist(id) && !g.source.Gaps.IsDropped(g.source.GapName(id)) {
			findings = append(findings, detect.Finding{Kind: gaps.Dropped, Table: id})
		}
	}
	// Rows that were read at the position itself are older than the task too.
	order := position.OrderOfRead(g.epoch.Number, at, time.Now().UnixMicro())
	return g.source.GapRecords(findings, gaps.PlaceAt(order, at.File, at.Pos))
}

func (g *startGaps) stale(ids []tabledef.TableID, cause string) gaps.Record {
	r := gaps.Record{Kind: gaps.Stale, Cause: cause}
	for _, id := range ids {
		r.Tables = append(r.Tables, g.source.GapName(id))
	}
	return r
}

func (g *startGaps) append(ctx context.Context, records []gaps.Record, at position.Position, seconds int64) error {
	start := &gaps.Start{
		Epoch: g.epoch.Number, Settings: settings.Of(g.source.Config), File: at.File, Pos: at.Pos, GTIDs: at.GTIDs.String(), Seconds: seconds,
	}
	if err := g.source.Config.Filter.Err(); err != nil {
		return err
	}
	return g.source.Gaps.Append(ctx, append(records, gaps.Record{Kind: gaps.Started, Start: start})...)
}
