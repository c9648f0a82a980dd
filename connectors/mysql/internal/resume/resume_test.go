package resume

import (
	"testing"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/config"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/position"
)

const testSource = "3e11fa47-71ca-11e1-9e33-c80aa9429562"

func gtids(t *testing.T, numbers string) position.GTIDSet {
	t.Helper()
	set, err := position.ParseGTIDSet(testSource + ":" + numbers)
	if err != nil {
		t.Fatal(err)
	}
	return set
}

func TestChooseMethod(t *testing.T) {
	fileOnly := position.Position{File: "binlog.000002", Pos: 400}
	gtidsOnly := position.Position{GTIDs: gtids(t, "1-5")}
	both := position.Position{File: fileOnly.File, Pos: fileOnly.Pos, GTIDs: gtidsOnly.GTIDs}
	for _, c := range []struct {
		name   string
		stored position.Stored
		// The methods on a server with GTIDs, on one without, and with gtid.ignore.on.recovery.
		want [3]method
	}{
		{"file alone", position.Stored{Position: fileOnly}, [3]method{useFilePosition, useFilePosition, useFilePosition}},
		{"GTIDs alone", position.Stored{Position: gtidsOnly}, [3]method{useGTIDsAlone, unusable, useGTIDsAlone}},
		{"Millrace's", position.Stored{Position: both, HasChecksum: true}, [3]method{useOwnGTIDs, useFilePosition, useFilePosition}},
		{"edited GTIDs", position.Stored{Position: both, HasChecksum: true, GTIDsEdited: true}, [3]method{useEditedGTIDs, useFilePosition, useFilePosition}},
		{"edited position", position.Stored{Position: both, HasChecksum: true, PlaceEdited: true}, [3]method{compareBoth, useFilePosition, useFilePosition}},
		{"Debezium's", position.Stored{Position: both, Dated: true}, [3]method{compareBoth, useFilePosition, useFilePosition}},
	} {
		got := [3]method{chooseMethod(c.stored, true, false), chooseMethod(c.stored, false, false), chooseMethod(c.stored, true, true)}
		if got != c.want {
			t.Errorf("%s: got %v, want %v", c.name, got, c.want)
		}
	}
}

func TestGTIDsAgree(t *testing.T) {
	finder := &Finder{config: &config.Config{}}
	gtid := func(number uint64) position.GTID { return position.GTID{Source: testSource, Number: number} }
	for _, c := range []struct {
		name, stored string
		// found is the location, at which 1-5 have been executed.
		found                  location
		byPerson, fromDebezium bool
	}{
		{name: "equal", stored: "1-5", byPerson: true, fromDebezium: true},
		{name: "one too few", stored: "1-4"},
		{name: "one too many", stored: "1-6", found: location{next: gtid(6)}},
		{name: "without the DDL that ends here", stored: "1-4", found: location{statementBefore: gtid(5)}, fromDebezium: true},
		{name: "with the open transaction", stored: "1-6", found: location{Position: position.Position{Event: 2}, next: gtid(6)}, fromDebezium: true},
	} {
		for dated, want := range map[bool]bool{false: c.byPerson, true: c.fromDebezium} {
			c.found.GTIDs = gtids(t, "1-5")
			stored := position.Stored{Position: position.Position{GTIDs: gtids(t, c.stored)}, Dated: dated}
			if got := finder.gtidsAgree(stored, c.found); got != want {
				t.Errorf("%s, from Debezium %v: got %v", c.name, dated, got)
			}
		}
	}
}
