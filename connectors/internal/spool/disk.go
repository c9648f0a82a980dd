package spool

import (
	"os"
	"sync"
)

const slotSize = fullChunkSize

// disk is one temporary file, divided into slots. The unwritten part of a slot
// is a hole, which takes no space.
type disk struct {
	mu    sync.Mutex
	file  *os.File
	slots int64
	free  []int64
}

// take returns the position of an unused slot.
func (d *disk) take() (int64, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.file == nil {
		file, err := os.CreateTemp("", "millrace-spill-")
		if err != nil {
			return 0, err
		}
		// Without a name the file goes with the process, however that ends.
		// Windows refuses this, so close tries again.
		_ = os.Remove(file.Name())
		d.file = file
	}
	if last := len(d.free) - 1; last >= 0 {
		slot := d.free[last]
		d.free = d.free[:last]
		return slot, nil
	}
	d.slots++
	return (d.slots - 1) * slotSize, nil
}

func (d *disk) release(slots []int64) {
	if len(slots) == 0 {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.free = append(d.free, slots...)
	if int64(len(d.free)) == d.slots {
		_ = d.file.Truncate(0) // if this fails, the space is merely reused
		d.slots, d.free = 0, nil
	}
}

func (d *disk) used() int64 {
	d.mu.Lock()
	defer d.mu.Unlock()
	return (d.slots - int64(len(d.free))) * slotSize
}

func (d *disk) close() error {
	if d.file == nil {
		return nil
	}
	defer os.Remove(d.file.Name())
	return d.file.Close()
}
