package store

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
)

func TestAmazonsObjectLockGetsADigest(t *testing.T) {
	for _, inParts := range []bool{false, true} {
		var refusals, stored atomic.Int32
		bucket := must(open(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			switch {
			case r.Method != http.MethodPut:
				begin(w, "warehouse")
			case r.Header.Get("Content-Md5") == "ndTkYSaMgDT1yFZOFVxnpg==": // of x
				stored.Add(1)
			default:
				refusals.Add(1)
				w.WriteHeader(http.StatusBadRequest)
				fmt.Fprint(w, "<Error><Code>InvalidRequest</Code><Message>Content-MD5 OR x-amz-checksum- HTTP header is required</Message></Error>")
			}
		}), nil))
		for range 3 {
			if inParts {
				must(0, must(bucket.Begin(t.Context(), "large", "")).Append(t.Context(), text("x")))
			} else {
				must(0, bucket.Put(t.Context(), "small", "", text("x")))
			}
		}
		if refusals.Load() != 1 || stored.Load() != 3 {
			t.Errorf("in parts %t: %d bodies were refused and %d stored", inParts, refusals.Load(), stored.Load())
		}
	}
}

func TestARetainedObjectCountsAsPublishedOnlyByItsOwnCut(t *testing.T) {
	for _, refusedAt := range []string{"uploads", "uploadId"} {
		bucket := must(openOSS(t, "files.example.test", func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("X-Amz-Meta-"+noteName, "first")
			isWrite := r.Method == http.MethodPut && !r.URL.Query().Has("uploadId") || r.Method == http.MethodPost && r.URL.Query().Has(refusedAt)
			if isWrite && r.URL.Path == "/retained" {
				refuse(w, http.StatusConflict, fileImmutable)
			} else if r.Method == http.MethodPost {
				begin(w, "warehouse")
			}
		}))
		for note, want := range map[string]string{"first": "<nil>", "second": "retention policy"} {
			upload, err := bucket.Begin(t.Context(), "retained", note)
			if err == nil {
				must(0, upload.Append(t.Context(), text("x")))
				err = upload.Complete(t.Context())
			}
			for _, err := range []error{err, bucket.Put(t.Context(), "retained", note, text("x"))} {
				if !strings.Contains(fmt.Sprint(err), want) || connect.IsRetriable(err) {
					t.Errorf("the %s cut, refused at %s, gave %v", note, refusedAt, err)
				}
			}
		}
	}
}
