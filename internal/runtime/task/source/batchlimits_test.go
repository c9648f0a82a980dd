package source

import (
	"testing"

	"github.com/millrace-cdc/millrace/connect"
)

func TestAGuessedLimitNeverFallsBelowARecordThatWasSeen(t *testing.T) {
	var guesses GuessedLimits
	if guesses.raise("known", 5<<20) != nil || guesses.lower("known", 100) != nil {
		t.Error("a topic whose limit is known restarts the task")
	}
	guesses.limit("t")
	if err := guesses.lower("t", 100); !connect.IsRetriable(err) || guesses.limit("t") != usualBatchLimit/4 {
		t.Errorf("after a refusal the limit is %d: %v", guesses.limit("t"), err)
	}
	const large = 2 << 20
	if err := guesses.raise("t", large); !connect.IsRetriable(err) || guesses.limit("t") <= large {
		t.Errorf("after a large record the limit is %d: %v", guesses.limit("t"), err)
	}
	if err := guesses.lower("t", 100); err != nil || guesses.limit("t") <= large {
		t.Errorf("a refusal at the least limit must fail the task, or it would restart for ever; the limit is %d: %v", guesses.limit("t"), err)
	}
}
