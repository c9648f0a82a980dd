//go:build servers && long

package s3

import (
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/testenv"
)

func TestSeaweedFS(t *testing.T) { testStore(t, testenv.StartSeaweedFS(t)) }
