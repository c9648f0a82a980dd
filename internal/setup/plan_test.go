package setup

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/internal/consoleapi"
	"github.com/millrace-cdc/millrace/internal/java/javaregex"
	"github.com/millrace-cdc/millrace/internal/setup/survey"
)

func at(addresses ...string) (servers []consoleapi.SetupServer) {
	for _, address := range addresses {
		servers = append(servers, consoleapi.SetupServer{Address: address, User: "cdc"})
	}
	return servers
}

func TestWhatARequestLacks(t *testing.T) {
	for want, r := range map[string]request{
		"missing region":                {Bucket: "s3://b"},
		"missing endpoint":              {Bucket: "oss://b"},
		"missing warehouse":             {Iceberg: "thrift://m:9083", Region: "eu-west-1"},
		"missing servers":               {Servers: []consoleapi.SetupServer{}},
		"problem bucket= : Write":       {Bucket: "warehouse"},
		"problem bucket= : A pipeline":  {Bucket: "s3://b", Iceberg: "glue"},
		"problem catalog":               {Bucket: "oss://b", Catalog: "glue"},
		"problem iceberg= : An address": {Iceberg: "https://me:s3cret@catalog"},
		"problem endpoint":              {Bucket: "s3://b", Endpoint: "http://minio?token=s3cret"},
		"at most 1000 names":            {Merge: make([]string, 1001)},
		"problem exclude":               {Exclude: []string{"orders"}},
		"server 1 must be":              {Servers: at("me:s3cret@east")},
		"another name":                  {Servers: at("east", "EAST:3306")},
	} {
		plan := planFor(r, server("a.t"))
		expectFinding(t, plan, want)
		if strings.Contains(findingsOf(plan), "s3cret") {
			t.Errorf("a finding has the password: %s", findingsOf(plan))
		}
	}
}

func TestSourcesAreNamedAfterTheirAddresses(t *testing.T) {
	for want, servers := range map[string][]consoleapi.SetupServer{
		"lake-mysql":                          at("db.example.com"),
		"lake-east lake-west-3307":            at("lake-east.example.com", " West:3307"),
		"lake-db-a-example lake-db-b-example": at("db.a.example", "db.b.example"),
		"lake-10-0-0-1 lake-fd00--1":          at("10.0.0.1", "[fd00::1]"),
	} {
		p, found := New(request{Name: "lake", Servers: servers}, consoleapi.SetupCluster{Dev: &consoleapi.DevServers{}})
		if got := strings.Join(p.SourceNames(), " "); got != want || len(found) > 0 {
			t.Errorf("the sources are %s, want %s: %v", got, want, found)
		}
	}
}

func TestPasswordsBecomePlaceholders(t *testing.T) {
	servers := at(hosts...)
	servers[0].Password, servers[1].Password, servers[2].Password = "s3cret", "s3cret2", "s3cret"
	plan := planFor(request{Servers: servers, Bucket: "s3://b", Endpoint: "http://minio:9000"}, server("a.t"), server("a.t"), server("a.t"))
	var variables []string
	for _, secret := range plan.Secrets {
		variables = append(variables, strings.TrimPrefix(secret.Variable, SecretPrefix))
	}
	if want := []string{"MYSQL_PASSWORD", "LAKE_WEST_PASSWORD", "STORE_KEY_ID", "STORE_SECRET_KEY"}; !slices.Equal(variables, want) || *plan.Secrets[1].Server != 1 {
		t.Errorf("the secrets are %v, want %v", variables, want)
	}
	if text, _ := json.Marshal(plan); strings.Contains(string(text), "s3cret") {
		t.Errorf("the plan has a password: %s", text)
	}
}

func TestTheListOfAnAccountWithGrantsByDatabase(t *testing.T) {
	s := server("a_0.t", "a_1.t", "b.t")
	s.ReadsAll = false
	s.Databases = append(s.Databases, survey.Database{Name: "hr"})
	if got := Config(planFor(request{}, s).Connectors[0])["database.include.list"]; got != "a_[0-9]{1\\,5},b" {
		t.Errorf("the list is %s", got)
	}
	expectFinding(t, planFor(request{Databases: []string{"b", "c_*"}}, s), "GRANT SELECT ON `c\\_%`.* TO 'cdc'@'%'")
	s.Databases = append(s.Databases, survey.Database{Name: "a_2"})
	expectFinding(t, planFor(request{}, s), "problem = east:3306: The account may not read all of a_2. GRANT SELECT ON `a\\_2`.*")
}

func TestWhatIsSaidOfServersAndTables(t *testing.T) {
	inBucket := request{Bucket: "s3://b", Region: "eu-west-1"}
	for want, change := range map[string]func(east, west *survey.Server){
		"are one server":                func(east, west *survey.Server) { east.Identity, west.Identity = "1", "1" },
		"west:3306 replicates the rows": func(_, west *survey.Server) { west.Primaries = []survey.Primary{{Address: "east:3306"}} },
		"rows that east:3306 has": func(east, west *survey.Server) {
			east.Primaries = []survey.Primary{{Address: "north:3306", UUID: "n"}}
			west.Primaries = east.Primaries
		},
		"No key: a.t.":                    func(east, west *survey.Server) { east.Tables[0].Key, west.Tables[0].Key = nil, nil },
		"cascade: a.t.":                   func(east, _ *survey.Server) { east.Tables[0].Cascades = true },
		"problem exclude=a.t":             func(east, _ *survey.Server) { east.Tables[0].Fault = "broken" },
		"binlog-do-db=b keeps a out":      func(east, _ *survey.Server) { east.Databases[0].LeftOutBy = "binlog-do-db=b" },
		"problem = west:3306: down":       func(_, west *survey.Server) { *west = survey.Server{Faults: []survey.Fault{{Text: "down"}}} },
		"missing time_zone= : west:3306":  func(_, west *survey.Server) { west.TimeZone = "" },
		"have the time zones +08:00, UTC": func(_, west *survey.Server) { west.TimeZone = "+08:00" },
		"time zone, Asia/Tokyo":           func(east, west *survey.Server) { east.TimeZone, west.TimeZone = "Asia/Tokyo", "Asia/Tokyo" },
	} {
		east, west := server("a.t"), server("a.t")
		change(east, west)
		expectFinding(t, planFor(inBucket, east, west), want)
	}
	expectFinding(t, planFor(request{Databases: []string{"a"}}, server("a_0.t")), "There is no database a. The server has a_0.")
}

func TestAnOddNameMatchesOnlyItself(t *testing.T) {
	names := []string{"a.b", "a,b", "a+b", "a(b", " a", `a\`, `a\,b`, "${env:A}", "订单", "axb", "a"}
	for i, regex := range wildcards(names) {
		list, err := javaregex.CompileList([]string{regex})
		if err != nil || strings.Contains(regex, "${") || strings.ContainsAny(regex, ", ") {
			t.Fatalf("%q becomes %q: %v", names[i], regex, err)
		}
		for j, name := range names {
			if inSource, _ := list.Match(name); inSource != (i == j) || matcher(regex).MatchString(name) != (i == j) {
				t.Errorf("%q and %q: the source says %v", regex, name, inSource)
			}
		}
	}
}
