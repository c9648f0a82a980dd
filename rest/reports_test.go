package rest

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/consoleapi"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
)

// staleSource is a connector and its task, one of whose two tables is stale.
type staleSource struct{ host string }

func (s *staleSource) Define(d *connect.ConfigDef) { d.String(&s.host, "host", "The server.") }
func (s *staleSource) Address() string             { return "test://" + s.host }
func (*staleSource) Close() error                  { return nil }
func (*staleSource) Report() connect.Report        { return connect.Report{} }

func (*staleSource) TaskConfigs(props connect.Props, _ int) ([]connect.Props, error) {
	return []connect.Props{props}, nil
}

func (s *staleSource) StartTask(context.Context, *connect.SourceEnv) (connect.SourceTask, error) {
	return s, nil
}

func (*staleSource) Run(ctx context.Context, _ connect.SourceOutput) error {
	<-ctx.Done()
	return nil
}

func (*staleSource) ReportTables() []connect.TableReport {
	notice := connect.Notice{Kind: connect.NoticeStale, Table: "shop.a", Message: "a gap near " + secret}
	return []connect.TableReport{{Name: "shop.a", Notices: []connect.Notice{notice}}, {Name: "shop.b"}}
}

func TestAStoppedConnectorStillShowsItsStaleTable(t *testing.T) {
	a, _ := startWorker(t, newBroker(t), nil)
	const getTables = "GET " + consoleapi.TablesPath + "?connector=c"
	config := connect.Props{"connector.class": "test.Stale", "password": secret}
	a.save("c", config, "").has(200)
	a.await(getTables, `"total":2`)
	a.act(consoleapi.ActionStop, "c").has(200)
	a.await(getTables, `"total":1`, `"name":"shop.a","state":"stale"`).lacks(secret)
	a.await(getOverview, `"target":"stopped","health":"warning"`, "a gap near [hidden]")

	a.act(consoleapi.ActionRemove, "c").has(200)
	a.post(consoleapi.SavePath, consoleapi.Edit{Name: "c", Config: config, Target: consoleapi.TargetStopped}).has(200)
	a.await(getTables, `"total":0`)
}

func TestAnAddressFromAPlaceholderIsNotShown(t *testing.T) {
	a, _ := startWorker(t, newBroker(t), connect.Props{
		"config.providers": "file", "config.providers.file.class": "org.apache.kafka.common.config.provider.FileConfigProvider",
	})
	path := filepath.Join(t.TempDir(), "secrets")
	must(t, os.WriteFile(path, []byte("host="+secret), 0o600))
	for name, host := range map[string]string{"plain": "db1", "hidden": "${file:" + path + ":host}"} {
		a.save(name, connect.Props{"connector.class": "test.Stale", "host": host}, "").has(200)
	}
	a.await(getConnector("plain"), `"address":"test://db1"`)
	a.await(getConnector("hidden"), `"health":"ok"`).lacks("test://")
}

func TestASinkThatHasMissedRecordsOffersToReloadTheirTable(t *testing.T) {
	a := newAPI(t, nil)
	a.runOrders(connect.TableReport{Name: "shop.orders", Topics: a.topics})
	a.connectors["lake"] = state.Connector{Name: "lake", Target: state.TargetStarted, Config: connect.Props{"topics": a.topics[0]}}
	a.missed = map[string][]string{"lake": a.topics}
	a.call(getConnector("lake"), "").has(200, `{"kind":"acknowledge","connector":"lake"}`, `{"kind":"reload","connector":"orders","tables":["shop.orders"]}`)
}
