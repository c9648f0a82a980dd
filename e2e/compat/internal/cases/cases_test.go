package cases

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/millrace-cdc/millrace/e2e/compat/internal/capture"
)

func TestScriptIsCutAtSemicolonsThatEndALine(t *testing.T) {
	got, err := parseScript("-- a comment;\nSELECT ';'\n  -- kept\n  , 2; \r\n\n-- compat: session b\n-- compat: error\nDO x;\nDO 1;")
	want := []Step{{Execute, "SELECT ';'\n  -- kept\n  , 2"}, {Session, "b"}, {Fail, "DO x"}, {Execute, "DO 1"}}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q and %v", got, err)
	}
	for _, bad := range []string{"DO 1", "-- compat: error", "-- compat: session", "-- compat: await", "-- compat: sleep", "-- compat: sync 1"} {
		if _, err := parseScript(bad); err == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
}

func TestACaseUsesAnothersSQL(t *testing.T) {
	root := t.TempDir()
	if err := os.CopyFS(root, fstest.MapFS{
		"lender/setup.sql":    {Data: []byte("DO 1;")},
		"borrower/case.json":  {Data: []byte(`{"about": "x", "setupOf": "lender"}`)},
		"borrower/stream.sql": {Data: []byte("DO 2;")},
		"both/case.json":      {Data: []byte(`{"about": "x", "setupOf": "lender"}`)},
		"both/setup.sql":      {Data: []byte("DO 3;")},
		"absent/case.json":    {Data: []byte(`{"about": "x", "setupOf": "lender", "streamOf": "lender"}`)},
	}); err != nil {
		t.Fatal(err)
	}
	c, err := load(filepath.Join(root, "borrower"))
	if err != nil || !slices.Equal(slices.Concat(c.Setup, c.Stream), []Step{{Execute, "DO 1"}, {Execute, "DO 2"}}) {
		t.Errorf("got %+v and %v", c, err)
	}
	for name, want := range map[string]string{"both": "keep one", "absent": "lender/stream.sql"} {
		if _, err := load(filepath.Join(root, name)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", name, err, want)
		}
	}
}

func TestSidesDifferOnlyWhereTheCaseSays(t *testing.T) {
	c := Case{
		Name:           "n",
		Config:         Config{"table.include.list": "a"},
		MillraceConfig: Config{"topic.prefix": nil, "database.server.name": "n"},
	}
	want := c.ConnectorConfig(capture.Java, Endpoints{Kafka: "k:1"})
	if want["table.include.list"] != `a,compat\.sentinel` || want["schema.history.internal.kafka.bootstrap.servers"] != "k:1" {
		t.Errorf("Java is given %v", want)
	}
	delete(want, "topic.prefix")
	want["database.server.name"] = "n"
	if got := c.ConnectorConfig(capture.Millrace, Endpoints{Kafka: "k:1"}); !maps.Equal(got, want) {
		t.Errorf("Millrace is given %v, want %v", got, want)
	}
}

func TestSeedAloneDecidesAGeneratedCase(t *testing.T) {
	fingerprint := func(seed uint64) string {
		var c Case
		Generate{Seed: seed, Tables: 20}.fill(&c)
		return c.Fingerprint()
	}
	seeds := map[string]uint64{}
	for seed := range uint64(50) {
		seeds[fingerprint(seed)] = seed
	}
	for seed := range uint64(50) {
		if got, known := seeds[fingerprint(seed)]; !known || got != seed {
			t.Errorf("seed %d gave another case the second time, or the same as another seed", seed)
		}
	}
}
