//go:build servers

package kafka_test

import (
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// TestRealBroker runs on one broker all that needs Apache Kafka itself.
func TestRealBroker(t *testing.T) {
	broker := testenv.StartSecureKafka(t, map[string]string{
		"delegation.token.secret.key":               "for tests only",
		"connection.failed.authentication.delay.ms": "0",
		"log.cleaner.backoff.ms":                    "100",
	})
	open := cluster{"bootstrap.servers": broker.Addr}
	for name, test := range map[string]func(*testing.T, cluster){
		"Transactions":   testTransactions,
		"EmptiedBatches": testEmptiedBatches,
		"LZ4":            testLZ4,
		"Fencing":        testFencing,
		"Timestamps":     testTimestamps,
		"TopicLimits":    testTopicLimits,
		"Rebalance":      testRebalance,
		"Eviction":       testEviction,
		"JoinRefusals":   testJoinRefusals,
		"Claims":         testClaims,
		"OffsetEdits":    testOffsetEdits,
		"JavaPlacement":  testJavaPlacement,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, open)
		})
	}
	for name, test := range map[string]func(*testing.T, *testenv.SecureKafka){
		"Stores":          testStores,
		"Logins":          testLogins,
		"Refusals":        testRefusals,
		"ChangedPassword": testChangedPassword,
		"ExpiringSession": testExpiringSession,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, broker)
		})
	}
}
