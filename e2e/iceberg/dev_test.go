//go:build servers && iceberg

package iceberg_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/internal/consoleapi"
	"github.com/millrace-cdc/millrace/internal/testkit/servers"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

// startDevMirror mirrors the database shop in the catalog of millrace dev.
func startDevMirror(t *testing.T) (*testenv.MySQLServer, *servers.Dev, testenv.IcebergCatalog) {
	t.Helper()
	db := testenv.StartMySQL(t)
	createCounters(t, db, "shop")
	dev, err := servers.StartDev(t.Context(), testenv.Binary(t), "warehouse")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(dev.LogTail())
		}
		_ = dev.Close()
	})
	catalog := testenv.IcebergCatalog{"type": "rest", "uri": dev.CatalogURL()}
	for name, config := range connectors(db, dev.KafkaAddr, "shop", catalog.SinkSettings()) {
		if err := dev.Call(t.Context(), http.MethodPut, "/connectors/"+name+"/config", config, nil); err != nil {
			t.Fatal(err)
		}
	}
	return db, dev, catalog
}

// The sink and the readers get nothing but the catalog's URL.
func TestDevHoldsAMirrorThatEveryReaderReads(t *testing.T) {
	db, dev, catalog := startDevMirror(t)
	pyIceberg := catalog.StartReader(t, servers.PyIcebergReader)
	awaitCounters(t, db, pyIceberg, "shop")

	if err := errors.Join(dev.Terminate(), dev.Restart(t.Context())); err != nil {
		t.Fatal(err)
	}
	db.Exec(t, "UPDATE shop.counters SET n = 1 WHERE id < 9", "DELETE FROM shop.counters WHERE id > 190")
	for _, reader := range []testenv.IcebergReader{pyIceberg, catalog.StartReader(t, servers.DuckDBReader), catalog.StartReader(t, servers.SparkReader)} {
		awaitCounters(t, db, reader, "shop")
	}
}

func TestTheConsoleFollowsAMirrorAndRewindsItsSource(t *testing.T) {
	db, dev, _ := startDevMirror(t)
	awaitFreshness := func(connector string, isRight func(seconds float64) bool) {
		t.Helper()
		testenv.Within(t, 4*time.Minute, func() error {
			var list consoleapi.Tables
			err := dev.Call(t.Context(), http.MethodGet, consoleapi.TablesPath+"?connector="+connector, nil, &list)
			if err == nil && (len(list.Tables) != 1 || list.Tables[0].FreshnessSeconds == nil || !isRight(list.Tables[0].FreshnessSeconds.Value)) {
				text, _ := json.Marshal(list)
				err = fmt.Errorf("%s has %s", connector, text)
			}
			return err
		})
	}
	act := func(action consoleapi.Action) {
		t.Helper()
		if err := dev.Call(t.Context(), http.MethodPost, consoleapi.ActionPath, action, nil); err != nil {
			t.Fatal(err)
		}
	}
	awaitRecords := func(want int) {
		t.Helper()
		testenv.Eventually(t, func() error {
			records, err := servers.ReadTopic(t.Context(), dev.KafkaAddr, "shop.shop.counters")
			if err == nil && len(records) != want {
				err = fmt.Errorf("the topic has %d records, want %d", len(records), want)
			}
			return err
		})
	}
	for _, connector := range []string{"shop", "shop-mirror"} {
		awaitFreshness(connector, func(seconds float64) bool { return seconds < 60 })
	}

	time.Sleep(2 * time.Second) // The binlog's times are whole seconds.
	before := time.Now()
	time.Sleep(2 * time.Second)
	db.Exec(t, "ALTER TABLE shop.counters RENAME COLUMN label TO title", "UPDATE shop.counters SET n = 1 WHERE id <= 5")
	awaitRecords(205)
	var columns consoleapi.Columns
	err := dev.Call(t.Context(), http.MethodGet, consoleapi.TablePath+"?connector=shop&table=shop.counters", nil, &columns)
	if err != nil || len(columns.History) != 2 || fmt.Sprint(columns.History[0].Changes) != "[renamed label to title]" {
		t.Errorf("the columns are %+v (%v)", columns, err)
	}
	reply, err := dev.Do(t.Context(), http.MethodGet, consoleapi.TablePath+"?connector=shop&table=a-guess", nil)
	if err != nil || reply.Status != http.StatusNotFound || strings.Contains(string(reply.Body), "a-guess") {
		t.Errorf("an unknown table gives %d %s (%v)", reply.Status, reply.Body, err)
	}
	act(consoleapi.Action{Kind: consoleapi.ActionRewind, Connector: "shop", Time: &before})
	awaitRecords(210)
	act(consoleapi.Action{Kind: consoleapi.ActionReload, Connector: "shop", Tables: []string{"shop.counters"}})
	awaitRecords(410)
}
