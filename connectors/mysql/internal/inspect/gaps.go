package inspect

import (
	"context"

	"github.com/millrace-cdc/millrace/connect"
)

func (d *database) Gaps(ctx context.Context) (*connect.Gaps, error) {
	if _, err := d.openHistory(ctx); err != nil {
		return nil, err
	}
	return d.journal.Gaps(ctx)
}

func (d *database) RequestMend(ctx context.Context, tables []connect.TableName) error {
	if _, err := d.openHistory(ctx); err != nil {
		return err
	}
	return d.journal.RequestMend(ctx, tables)
}

func (d *database) ReportLoss(ctx context.Context, loss connect.Loss) error {
	if _, err := d.openHistory(ctx); err != nil {
		return err
	}
	return d.journal.ReportLoss(ctx, loss)
}
