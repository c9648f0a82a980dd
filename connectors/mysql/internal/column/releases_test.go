//go:build servers && long

package column_test

import "testing"

func TestUniformValuesAgreeOnEveryRelease(t *testing.T) {
	for _, release := range []string{"5.7", "8.0", "9", "mariadb", "mariadb11"} {
		t.Run(release, func(t *testing.T) { compareOnRelease(t, release) })
	}
}
