package success

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"
)

func TestMarkersWaitForAPreconditionAndPassOverTheFloors(t *testing.T) {
	f := newFixture(t, nil, "ods/t/01/08/ours+0+0.json", "ods/_millrace/floors/t/ours+0+0.json")
	m := f.marker()
	failure := errors.New("the floors are not stored")
	m.Require(func(_ context.Context, _ time.Time, directories []Complete) error {
		if len(directories) != 1 || directories[0].Path != "01/08" || !slices.Equal(directories[0].Tables, []string{"ods/t/"}) {
			t.Errorf("the directories are %v", directories)
		}
		return failure
	})
	f.advance(t, "2026-03-01 09:30:00", "east", "west")
	f.step(t, m, "not stored", "")
	failure = nil
	f.step(t, m, "", "t/01/08")
}
