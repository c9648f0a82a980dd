package warehouse

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync/atomic"
	"time"
)

// VerifyOptions are the flags of millrace verify.
type VerifyOptions struct {
	// Tables are the directories to compare; none means all.
	Tables []string
	Repair bool
	// Timeout limits each wait for a connector to catch up.
	Timeout time.Duration
	// Terminal means that the progress can be redrawn in place.
	Terminal bool
}

// verifier is one run of millrace verify.
type verifier struct {
	*Cluster
	*pipeline
	options  VerifyOptions
	out      io.Writer
	progress *progress
	ledger   *ledger

	compared []*table
	subjects []*subject
	tallies  map[*table]*tally
}

// tally is what was found in one table.
type tally struct {
	rows, objects, missing, stale, undeleted int
	// strangers counts the landed rows that are of no subject.
	strangers atomic.Int64
}

// Verify compares MySQL with the landed files, and writes each difference to out.
func (c *Cluster) Verify(ctx context.Context, connectors []string, options VerifyOptions, out, progressOut io.Writer) error {
	if options.Timeout <= 0 {
		return errors.New("--timeout must be positive, such as 30m")
	}
	p, err := c.pipeline(ctx, connectors)
	if err != nil {
		return err
	}
	defer p.sink.Close()
	v := &verifier{
		Cluster: c, pipeline: p, options: options, out: out,
		progress: &progress{out: progressOut, terminal: options.Terminal}, tallies: map[*table]*tally{},
	}
	defer v.progress.clear()
	v.ledger, err = newLedger()
	if err != nil {
		return err
	}
	defer v.ledger.close()
	if err := v.gather(ctx); err != nil {
		return err
	}
	return v.judge(ctx)
}

func (v *verifier) printf(format string, args ...any) {
	v.progress.clear()
	fmt.Fprintf(v.out, format+"\n", args...)
}

// gather fills the ledger. The order of its steps is what lets writes go on; see [keyState].
func (v *verifier) gather(ctx context.Context) error {
	// The schema history must be today's.
	if err := v.awaitSources(ctx); err != nil {
		return err
	}
	tables, err := v.tables(ctx, v.options.Tables)
	if err == nil {
		err = v.choose(tables)
	}
	if err != nil {
		return err
	}
	settled, err := v.listObjects(ctx)
	if err != nil {
		return err
	}
	for _, step := range []func(context.Context) error{v.readMySQL, v.awaitSources, v.awaitSink} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	all, err := v.listObjects(ctx)
	if err != nil {
		return err
	}
	if now, err := v.tables(ctx, v.options.Tables); err != nil {
		return err
	} else if altered := v.alteredSince(now); altered != "" {
		return fmt.Errorf("%s was altered meanwhile; run this again", altered)
	}
	return v.readObjects(ctx, settled, all)
}

func (v *verifier) choose(tables []*table) error {
	for _, t := range tables {
		if err := t.checkLatest(); errors.Is(err, errNoKey) && len(v.options.Tables) == 0 {
			v.printf("%s: not compared, since %v", t.name, err)
			continue
		} else if err != nil {
			return fmt.Errorf("%s cannot be compared, since %w", t.name, err)
		}
		v.compared, v.tallies[t] = append(v.compared, t), &tally{}
		for _, s := range t.live() {
			v.subjects = append(v.subjects, newSubject(t, s, len(v.subjects)))
		}
	}
	if len(v.compared) == 0 {
		return errors.New("no table can be compared")
	}
	return nil
}

func (v *verifier) alteredSince(now []*table) string {
	versions := map[[3]string]int{}
	for _, t := range now {
		for _, s := range t.live() {
			versions[s.identity] = len(s.versions)
		}
	}
	if i := slices.IndexFunc(v.subjects, func(u *subject) bool { return versions[u.identity] != len(u.versions) }); i >= 0 {
		return v.subjects[i].String()
	}
	return ""
}

func (v *verifier) judge(ctx context.Context) error {
	v.progress.begin("Comparing", "parts", ledgerFiles)
	repairs, differences := newRepairer(v.Cluster), 0
	err := v.ledger.differences(ctx, v.progress.advance, func(key []byte, mysql, landed *entry) error {
		number, values := splitKey(key)
		u := v.subjects[number]
		switch t := v.tallies[u.of]; {
		case mysql == nil:
			t.undeleted++
			v.printf("undeleted %s %s", u, u.describe(values))
		case isAbsent(landed):
			t.missing++
			v.printf("missing   %s %s", u, u.describe(values))
		default:
			t.stale++
			v.printf("stale     %s %s (%s)", u, u.describe(values), strings.Join(u.differing(mysql.digest, landed.digest), ", "))
		}
		differences++
		if v.options.Repair {
			return repairs.add(ctx, u, values)
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, t := range v.compared {
		n := v.tallies[t]
		v.printf("%s: %d rows in MySQL, %d objects; %d missing, %d stale, %d undeleted", t.name, n.rows, n.objects, n.missing, n.stale, n.undeleted)
		if strangers := n.strangers.Load(); strangers > 0 {
			v.printf("%s: %d landed rows were not compared, being of dropped tables or of other sources", t.name, strangers)
		}
	}
	switch {
	case differences == 0:
		return nil
	case !v.options.Repair:
		return errors.New("the landed files differ from MySQL; --repair sends those keys again")
	}
	if err := repairs.finish(ctx); err != nil {
		return err
	}
	if err := v.awaitSink(ctx); err != nil {
		return err
	}
	v.printf("%d keys were sent again, and have landed.", differences-repairs.refused)
	if repairs.refused > 0 {
		return fmt.Errorf("%d keys cannot be repaired, %w; a new snapshot mends those that are missing or stale", repairs.refused, repairs.refusal)
	}
	return nil
}
