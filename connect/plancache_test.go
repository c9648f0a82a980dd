package connect_test

import (
	"runtime"
	"testing"
	"unsafe"
	"weak"

	"github.com/millrace-cdc/millrace/connect"
)

func TestACachedKeyKeepsNoBatchAlive(t *testing.T) {
	var cache connect.PlanCache[string, string]
	batch := make([]byte, 1<<20)
	inMemory := weak.Make(&batch[0])
	if _, err := cache.Get(unsafe.String(&batch[0], 8), func(key string) (string, error) { return key, nil }); err != nil {
		t.Fatal(err)
	}
	runtime.GC()
	if inMemory.Value() != nil {
		t.Error("the cache holds the batch")
	}
	runtime.KeepAlive(&cache)
}
