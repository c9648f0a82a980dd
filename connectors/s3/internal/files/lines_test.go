package files

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/millrace-cdc/millrace/connectors/s3/internal/store"
)

const content = "one\n\ntwo\r\nthree"

// flakyBucket breaks off its downloads at the given places, and then gives the whole content.
type flakyBucket struct {
	store.Browser
	breaks []int
}

func (b *flakyBucket) Get(context.Context, string) (io.ReadCloser, error) {
	if len(b.breaks) == 0 {
		return io.NopCloser(strings.NewReader(content)), nil
	}
	part := strings.NewReader(content[:b.breaks[0]])
	b.breaks = b.breaks[1:]
	return io.NopCloser(io.MultiReader(part, iotest.ErrReader(io.ErrUnexpectedEOF))), nil
}

func TestABrokenDownloadGivesEachLineOnce(t *testing.T) {
	read := func(breaks ...int) (text string, err error) {
		err = (&reader{bucket: &flakyBucket{breaks: breaks}}).Lines(t.Context(), "a.json", func(line []byte) error {
			text += string(line) + "|"
			return nil
		})
		return text, err
	}
	for first := range len(content) + 1 {
		for second := range len(content) + 1 {
			if got, err := read(first, second); got != "one|two|three|" || err != nil {
				t.Fatalf("broken at %d and %d: got %q, %v", first, second, got, err)
			}
		}
	}
	if _, err := read(6, 6, 6, 6); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("an object that never ends gives %v", err)
	}
}
