package taskreport

import (
	"reflect"
	"testing"
	"time"

	"github.com/millrace-cdc/millrace/connect"
)

func TestATableIsOnlyAsFreshAsItsSlowestTask(t *testing.T) {
	early, late := time.Unix(100, 0), time.Unix(200, 0)
	notices := []connect.Notice{{Table: "shop.a", Message: "stale"}}
	got := Merge(Tables{At: late, Tables: []connect.TableReport{
		{Name: "b", Topics: []string{"b"}, LandedUntil: late},
		{Name: "a", Topics: []string{"a2"}, Records: 1, LandedUntil: late, Notices: notices},
	}}, Tables{At: early, Tables: []connect.TableReport{
		{Name: "a", Topics: []string{"a1", "a2"}, Records: 2, LandedUntil: early, CompleteUntil: early, Notices: notices},
		{Name: "b", Topics: []string{"b"}},
	}})
	want := Tables{At: early, Tables: []connect.TableReport{
		{Name: "a", Topics: []string{"a1", "a2"}, Records: 3, LandedUntil: early, CompleteUntil: early, Notices: notices},
		{Name: "b", Topics: []string{"b"}},
	}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestChangesFollowAColumnThroughItsRename(t *testing.T) {
	column := func(id int, name string, sqlType connect.SQLType) connect.Column {
		return connect.Column{Field: connect.Field{Name: name}, ID: id, SQLName: name, SQLType: sqlType}
	}
	number, money := connect.SQLType{Name: "int", Unsigned: true}, connect.SQLType{Name: "decimal", Precision: 10, Scale: 2}
	all := Definitions(&connect.Table{Versions: []*connect.TableVersion{
		{Columns: []connect.Column{column(0, "id", number), column(1, "price", number), column(2, "old", number)}},
		{Columns: []connect.Column{column(0, "id", number), column(3, "price", number), column(1, "amount", money)}, Key: []string{"id"}},
	}})
	want := []string{"added price (int unsigned)", "renamed price to amount", "changed amount from int unsigned to decimal(10,2)", "dropped old"}
	if all[0].Changes != nil || !reflect.DeepEqual(all[1].Changes, want) || !all[1].Columns[0].Key || all[1].Columns[1].Key {
		t.Errorf("got %+v", all)
	}
}

func TestADefinitionIsDatedWhenItsDDLRan(t *testing.T) {
	ran := time.Unix(1000, 0)
	start := connect.VersionStart{Earliest: ran.Add(-time.Minute), Ran: ran, Recorded: ran.Add(time.Hour)}
	if since := Definitions(&connect.Table{Versions: []*connect.TableVersion{{Start: start}}})[0].Since; !since.Equal(ran) {
		t.Errorf("it is dated %v, want %v", since, ran)
	}
}
