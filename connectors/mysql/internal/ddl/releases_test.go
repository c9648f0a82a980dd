//go:build servers && long

package ddl_test

import "testing"

func TestOnEveryRelease(t *testing.T) {
	for _, release := range []string{"5.7", "8.0", "8.4", "9", "mariadb", "mariadb11"} {
		t.Run(release, func(t *testing.T) { checkRelease(t, release, 6**generatedTables) })
	}
}
