//go:build servers && long

package operate

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

const loginFolder = "/etc/millrace/login"

func TestTheComposeFilesVariablesRunThePipeline(t *testing.T) {
	compose, err := servers.ComposeProgram(t.Context())
	check(t, err)
	var file struct {
		Services map[string]struct {
			Environment map[string]string
			Configs     []struct{ Source, Target string }
		}
		Configs map[string]struct{ Content string }
	}
	check(t, json.Unmarshal([]byte(run(t, []string{"MILLRACE_PASSWORD=" + adminPassword}, compose, "--file", examples+"compose.yaml", "config", "--format", "json")), &file))
	kafka := testenv.StartKafka(t, nil)
	local := strings.NewReplacer("kafka:9092", kafka.Addr, loginFolder, t.TempDir())
	for _, mount := range file.Services["worker"].Configs {
		write(t, local.Replace(mount.Target), local.Replace(file.Configs[mount.Source].Content))
	}
	var environment []string
	for name, value := range file.Services["worker"].Environment {
		environment = append(environment, name+"="+local.Replace(value))
	}
	w := testenv.StartWorker(t, nil, environment...)
	checkLogin(t, w.REST, "/health")
	w.REST.URL = "http://admin:" + adminPassword + "@" + w.ID
	startPipeline(t, kafka.Addr, "mysql").run(t, w.REST)
}
