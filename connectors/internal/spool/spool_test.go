package spool

import (
	"bytes"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"testing/iotest"

	"github.com/millrace-cdc/millrace/connect"
)

func TestBufferHoldsLittleMoreThanItsContent(t *testing.T) {
	budget := connect.NewBudget(0)
	pool := NewPool(budget)
	for _, size := range []int{1, 512, 513, 70_000, 2 * fullChunkSize, 300_000} {
		buffer := pool.NewBuffer()
		_, _ = buffer.Write(make([]byte, size))
		most := int64(size + min(max(size, firstChunkSize), fullChunkSize))
		if held := buffer.Usage().Memory; held != budget.Used() || held > most {
			t.Errorf("%d bytes hold %d, of which %d were reported", size, held, budget.Used())
		}
		buffer.Free()
	}
}

func TestBuffersThatShareTheDiskKeepTheirContent(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	source := rand.NewChaCha8([32]byte{})
	random, pool := rand.New(source), NewPool(connect.NewBudget(0))
	defer pool.Close()
	buffers, contents := make([]Buffer, 4), make([][]byte, 4)
	for i := range buffers {
		buffers[i] = pool.NewBuffer()
	}
	for step := range 600 {
		i := random.IntN(len(buffers))
		switch b, n := &buffers[i], random.IntN(12); {
		case n < 7:
			more := make([]byte, []int{1, 700, slotSize, random.IntN(100_000)}[random.IntN(4)])
			_, _ = source.Read(more)
			_, _ = b.Write(more)
			contents[i] = append(contents[i], more...)
		case n < 11:
			if err := b.Spill(); err != nil || b.Usage().Memory != 0 {
				t.Fatalf("step %d left %v: %v", step, b.Usage(), err)
			}
		default:
			body := b.Take()
			if got, err := io.ReadAll(body.Reader()); err != nil || !bytes.Equal(got, contents[i]) {
				t.Fatalf("step %d read %d of %d bytes, or wrong ones: %v", step, len(got), len(contents[i]), err)
			}
			body.Free()
			contents[i] = nil
		}
	}
	if names, _ := os.ReadDir(dir); len(names) != 0 {
		t.Errorf("a kill would leave %v behind", names)
	}
	for i := range buffers {
		buffers[i].Free()
	}
	if file, err := pool.disk.file.Stat(); err != nil || file.Size() != 0 || pool.Usage() != (Usage{}) {
		t.Errorf("%v and the file %+v are left: %v", pool.Usage(), file, err)
	}
}

func TestFailedSpillLosesNothing(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "later")
	t.Setenv("TMPDIR", dir)
	pool := NewPool(connect.NewBudget(0))
	defer pool.Close()
	buffer := pool.NewBuffer()
	_, _ = buffer.Write([]byte("first "))
	if buffer.Spill() == nil {
		t.Fatal("spilled into a missing folder")
	}
	if err := os.Mkdir(dir, 0o700); err != nil || buffer.Spill() != nil {
		t.Fatal("cannot spill into the folder", err)
	}
	_, _ = buffer.Write([]byte("second"))
	if err := iotest.TestReader(buffer.Reader(), []byte("first second")); err != nil {
		t.Error(err)
	}
	if err := pool.disk.file.Truncate(2); err != nil {
		t.Fatal(err)
	}
	if got, err := io.ReadAll(buffer.Reader()); err == nil {
		t.Errorf("a shortened file passed as %q", got)
	}
}
