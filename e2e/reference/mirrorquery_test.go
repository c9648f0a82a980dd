//go:build servers && long

package reference_test

import (
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
)

func TestTheMirrorGuidesQueryPrintsWhatItSays(t *testing.T) {
	python, _, err := servers.IcebergReaderPrograms(t.Context(), servers.PyIcebergReader)
	check(t, err)
	followMirrorGuide(t, python)
}
