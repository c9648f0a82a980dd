package incremental

import (
	"context"
	"errors"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/millrace-cdc/millrace/connectors/mysql/internal/capture"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/mend"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/report"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/server"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/stream"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// tableReader is the goroutine that reads the queued tables, one after another.
type tableReader struct {
	session      *session
	throttle     capture.Throttle
	budget       *mend.Budget
	queueChanged <-chan struct{}
}

// run first reads the definitions of newTables. It holds no connection while the queue is empty.
func (r *tableReader) run(ctx context.Context, newTables []tabledef.TableID) error {
	defer r.session.close()
	for _, id := range newTables {
		if err := r.defineNewTable(ctx, id); err != nil {
			return err
		}
	}
	for {
		next, err := r.nextJob(ctx)
		if err != nil {
			return err
		}
		if next != nil {
			if err := next.run(ctx); err != nil {
				return err
			}
			continue
		}
		r.session.close()
		select {
		case <-r.queueChanged:
		case <-ctx.Done():
			return nil
		}
	}
}

// nextJob returns nil if the queue is empty or paused.
func (r *tableReader) nextJob(ctx context.Context) (next *job, err error) {
	err = r.session.shared.atAnyBoundary(ctx, func(_ *stream.Boundary, st *state) error {
		if current := st.scheduler.queue.current(); current != nil {
			next = &job{source: r.session.source, session: r.session, throttle: &r.throttle, kind: current.Kind, target: current.Tables[0]}
			if current.Kind == kindMend {
				next.pacer = pacer{budget: r.budget, shared: r.session.shared, target: next.target, queueChanged: r.queueChanged}
			}
		}
		return st.scheduler.attachLongLists(ctx) // A stored queue may hold long lists, and renames make them longer.
	})
	return next, err
}

func (r *tableReader) defineNewTable(ctx context.Context, id tabledef.TableID) error {
	if err := r.session.dial(ctx, 1); err != nil {
		return err
	}
	if err := r.session.define(ctx, id); err != nil {
		if endsTask(ctx, err) {
			return err
		}
		r.session.source.Report.Warn(report.SkippedSnapshot, id.String(), "cannot read the definition of a table that is new to the lists: "+err.Error())
	}
	return r.session.shared.atAnyBoundary(ctx, func(_ *stream.Boundary, st *state) error {
		st.awaited = slices.DeleteFunc(st.awaited, func(other tabledef.TableID) bool { return other == id })
		st.scheduler.queue.markDefined(id)
		st.scheduler.save()
		return nil
	})
}

// define starts to capture a table that is unknown or set aside, with the server's definition of it.
func (s *session) define(ctx context.Context, id tabledef.TableID) error {
	err := s.withTablePinned(ctx, id, func(b *stream.Boundary, st *state) error {
		if st.schema.Knows(id) && !st.out.IsSetAside(id.String()) {
			return nil
		}
		create, err := s.conns[0].ShowCreate(id)
		if err != nil {
			return err
		}
		if err := st.schema.Check(id, create); err != nil {
			return err
		}
		if err := errors.Join(b.Commit(ctx), st.schema.Define(ctx, id, create, b.Position())); err != nil {
			return fatal(err)
		}
		b.ForgetTableMaps()
		st.out.CaptureAgain(id.String())
		s.source.Report.Log.Info("capturing a table from here on", "table", id.String(), "position", b.Position().String())
		return fatal(b.Flush(ctx))
	})
	if code := server.Code(err); code == mysql.ER_NO_SUCH_TABLE || code == mysql.ER_BAD_DB_ERROR {
		return errDropped
	}
	return err
}
