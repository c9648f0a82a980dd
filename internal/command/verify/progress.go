package verify

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"time"
)

const barWidth = 30

// progress draws a bar on a terminal, and otherwise writes a line now and then. It is safe for concurrent use.
type progress struct {
	out      io.Writer
	terminal bool

	mu          sync.Mutex
	stage, unit string
	done, total int64
	drawn       time.Time
}

// begin starts a stage. total may be an estimate.
func (p *progress) begin(stage, unit string, total int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stage, p.unit, p.done, p.total = stage, unit, 0, total
	p.draw()
}

func (p *progress) advance() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.done++
	if since := time.Since(p.drawn); since > 10*time.Second || p.terminal && since > 100*time.Millisecond {
		p.draw()
	}
}

func (p *progress) draw() {
	total := max(p.total, p.done, 1)
	filled := int(p.done * barWidth / total)
	line := fmt.Sprintf("[%s%s] %s: %d of %d %s", strings.Repeat("#", filled), strings.Repeat(".", barWidth-filled), p.stage, p.done, total, p.unit)
	p.drawn = time.Now()
	if p.terminal {
		fmt.Fprint(p.out, "\r\x1b[K", line)
	} else {
		fmt.Fprintln(p.out, line)
	}
}

// clear removes the bar from a terminal, before other output.
func (p *progress) clear() {
	if p.terminal {
		fmt.Fprint(p.out, "\r\x1b[K")
	}
}
