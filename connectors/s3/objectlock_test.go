//go:build servers

package s3

import (
	"maps"
	"slices"
	"strings"
	"testing"

	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

func objectLock(t *testing.T, server *testenv.S3Server) {
	f := newFixture(t, server, "unlocked")
	tp := connect.TopicPartition{Topic: "t"}
	f.bucket = "locked"
	_, err := server.Client.CreateBucket(t.Context(), &awss3.CreateBucketInput{Bucket: &f.bucket, ObjectLockEnabledForBucket: new(true)})
	f.check(err)
	_, err = server.Client.PutObjectLockConfiguration(t.Context(), &awss3.PutObjectLockConfigurationInput{
		Bucket: &f.bucket, ObjectLockConfiguration: &types.ObjectLockConfiguration{
			ObjectLockEnabled: types.ObjectLockEnabledEnabled,
			Rule:              &types.ObjectLockRule{DefaultRetention: &types.DefaultRetention{Mode: types.ObjectLockRetentionModeCompliance, Days: new(int32(1))}},
		},
	})
	f.check(err)
	settings := connect.Props{"flush.size": "2", "rotate.schedule.interval.ms": "-1", "s3.part.size": "5242880"}
	large := `{"__ts_ms":1700000000000,"pad":"` + strings.Repeat("x", 5<<20) + `"}` // its object goes up in parts
	const start = "ods/t/dt=2023-11-15/hour=06/t+0+000000000"
	want := map[string]string{start + "0.json": large + "\n" + row + "\n", start + "2.json": row + "\n" + row + "\n"}
	for range 2 { // the second time, over locked objects
		f.worker.Reset(tp, 0)
		f.land(f.open("2019", settings, tp), tp, large, row, row, row)
		if got := f.objects(); !maps.Equal(got, want) {
			t.Fatalf("got %q", slices.Sorted(maps.Keys(got)))
		}
	}
}
