//go:build servers && long

package mysql_test

import (
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/gaps"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/mend"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/mysqltest"
)

// TestMendsThatWait has the scenarios that spend seconds on the mender's timers.
func TestMendsThatWait(t *testing.T) {
	t.Parallel()
	runScenarios(t, startServer(t), []scenario{
		{"mend that skips a record", mendThatSkipsARecord, anyServer},
		{"mend that the settings rule out", mendRuledOut, anyServer},
		{"XA across the start of a reload", xaAcrossReload, anyServer},
		{"mend that waits for its server's budget", mendWaitsForBudget, anyServer},
	})
}

func mendThatSkipsARecord(h *harness) {
	h.Exec("INSERT INTO items VALUES (1, 'pen')")
	h.Props["millrace.set.aside.bad.tables"] = "true"
	var rejects atomic.Bool
	h.Deliver = func(r *connect.Record) (string, error) {
		if rejects.Load() {
			return "", errors.New("the record is too large")
		}
		return mysqltest.Describe(r), nil
	}
	h.StartServing()
	first := h.gapsOf("items").Reloaded
	rejects.Store(true)
	h.requestMend("items")
	h.awaitGauge("mend_refused", "items", 1)
	h.Call("GET", "stale", "", 200, `"table":"shop.items"`, "Kafka removed some records", `"mend":"refused"`, "millrace reload")
	h.Equal("mends", strings.Count(h.LogText(), `msg="mending a stale table"`), 2)
	h.Equal("floor", h.gapsOf("items").Reloaded, first)
	rejects.Store(false)
	h.Call("POST", "snapshot", `{"data-collections":["shop.items"]}`, 200)
	h.awaitMended("items")
	h.Equal("refusal", h.gapsOf("items").MendRefused, "")
}

func mendRuledOut(h *harness) {
	h.Exec("INSERT INTO items VALUES (1, 'pen')")
	h.Props["snapshot.mode"] = "no_data"
	h.StartServing()
	h.requestMend("items")
	h.Await("the refusal", func() bool { return strings.Contains(h.gapsOf("items").MendRefused, "Set snapshot.mode=initial") })
	h.awaitGauge("stale", "items", 1)
	h.Expect()
	h.Props["snapshot.mode"] = "initial"
	h.Restart()
	h.awaitMended("items")
	h.Expect("r items id=1 name=pen")
}

// xaAcrossReload has a row whose position lies below the floor, although the snapshot has not seen it.
func xaAcrossReload(h *harness) {
	h.StartServing()
	end := h.prepare("early", "INSERT INTO items VALUES (1, 'pen')")
	h.Call("POST", "snapshot", `{"data-collections":["shop.items"]}`, 200)
	h.Expect()
	end("COMMIT")
	h.Expect("c items id=1 name=pen")
	h.Equal("gaps", len(h.gapsOf("items").Stale), 1)
	h.Check(gaps.NewJournal(&h.History, "east").RequestMend(h.Context(), []connect.TableName{shopTable("items")}))
	h.awaitMended("items")
	h.prepare("late", "INSERT INTO items VALUES (2, 'ink')")("COMMIT")
	h.Expect("r items id=1 name=pen", "c items id=2 name=ink")
	h.Equal("gaps", len(h.gapsOf("items").Stale), 0)
}

// mendWaitsForBudget acts as another connector that has used up the server's allowance.
func mendWaitsForBudget(h *harness) {
	h.StartServing()
	budget := mend.BudgetOf(h.Query("SELECT CONCAT(@@server_id, '/', @@server_uuid)")[0][0])
	now := time.Now()
	for budget.Wait(now) < 2*time.Second {
		budget.Spend(now, now.Add(10*time.Millisecond))
	}
	h.requestMend("items")
	h.awaitMended("items")
	if after := h.gapsOf("items").Reloaded.Recorded.Sub(now); after < 2*time.Second-time.Millisecond {
		h.Errorf("the mend ended after %v", after)
	}
}
