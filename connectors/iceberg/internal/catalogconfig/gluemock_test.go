package catalogconfig_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/awstest"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

// glueCatalog returns a catalog in Glue, with the store of another catalog.
func glueCatalog(t *testing.T, other testenv.IcebergCatalog, endpoint, warehouse string) testenv.IcebergCatalog {
	awstest.ClearSettings(t)
	t.Setenv("AWS_ACCESS_KEY_ID", "key")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "secret")
	return testenv.NewIcebergCatalog(other["s3.endpoint"], props{"type": "glue", "glue.endpoint": endpoint, "warehouse": warehouse})
}

type object = map[string]any

// glueMock has the calls of Glue that Iceberg tables need. Unlike moto, it refuses a stale VersionId.
type glueMock struct {
	mu                sync.Mutex
	databases, tables map[string]object
	versions          int
}

type glueRequest struct {
	Name, DatabaseName, VersionID string
	DatabaseInput, TableInput     object
}

func startGlue(t *testing.T) string {
	g := &glueMock{databases: map[string]object{}, tables: map[string]object{}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request glueRequest
		if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
			t.Error(err)
		}
		g.mu.Lock()
		defer g.mu.Unlock()
		reply, exception := g.answer(strings.TrimPrefix(r.Header.Get("X-Amz-Target"), "AWSGlue."), request)
		if exception != "" {
			w.WriteHeader(http.StatusBadRequest)
			reply = object{"__type": exception + "Exception"}
		}
		_ = json.NewEncoder(w).Encode(reply)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func (g *glueMock) answer(operation string, r glueRequest) (_ object, exception string) {
	for _, input := range []object{r.DatabaseInput, r.TableInput} {
		if input != nil {
			r.Name = input["Name"].(string)
		}
	}
	key := r.DatabaseName + "." + r.Name
	database, table := g.databases[r.Name], g.tables[key]
	switch {
	case operation == "CreateDatabase" && database != nil, operation == "CreateTable" && table != nil:
		return nil, "AlreadyExists"
	case operation == "CreateDatabase":
		g.databases[r.Name] = r.DatabaseInput
	case operation == "GetDatabase" && database != nil:
		return object{"Database": database}, ""
	case operation == "GetTable" && table != nil:
		return object{"Table": table}, ""
	case operation == "UpdateTable" && table != nil && r.VersionID != "" && r.VersionID != table["VersionId"]:
		return nil, "ConcurrentModification"
	case operation == "UpdateTable" && table != nil, operation == "CreateTable" && g.databases[r.DatabaseName] != nil:
		g.versions++
		r.TableInput["VersionId"] = strconv.Itoa(g.versions)
		g.tables[key] = r.TableInput
	default:
		return nil, "EntityNotFound"
	}
	return object{}, ""
}
