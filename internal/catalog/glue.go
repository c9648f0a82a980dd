package catalog

import (
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/glue"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"
)

// glueBatch is the most partitions that Glue creates or updates in one call.
const glueBatch = 100

// Glue is a [Catalog] in the AWS Glue Data Catalog of the credentials' account. It holds no views.
type Glue struct {
	database string
	session  glueSession
}

// NewGlue finds its credentials at the first call.
func NewGlue(options GlueOptions, database string) *Glue {
	return &Glue{database: database, session: glueSession{options: options}}
}

// Close implements [Catalog].
func (g *Glue) Close() { g.session.close() }

// CreateDatabase implements [Catalog]. It looks first, so that it needs no right to create a database that exists.
func (g *Glue) CreateDatabase(ctx context.Context) error {
	return g.session.call(ctx, "create the database "+g.database, func(c *glue.Client) error {
		_, err := c.GetDatabase(ctx, &glue.GetDatabaseInput{Name: &g.database})
		if is[*types.EntityNotFoundException](err) {
			_, err = c.CreateDatabase(ctx, &glue.CreateDatabaseInput{DatabaseInput: &types.DatabaseInput{Name: &g.database}})
		}
		if is[*types.AlreadyExistsException](err) {
			return nil
		}
		return err
	})
}

// Table implements [Catalog].
func (g *Glue) Table(ctx context.Context, name string) (t *Table, err error) {
	if err := checkGlueName(name); err != nil {
		return nil, err
	}
	err = g.session.call(ctx, "read "+name, func(c *glue.Client) error {
		reply, err := c.GetTable(ctx, &glue.GetTableInput{DatabaseName: &g.database, Name: &name})
		if is[*types.EntityNotFoundException](err) {
			return nil
		}
		if err == nil && reply.Table != nil {
			t = fromGlue(reply.Table)
		}
		return err
	})
	return t, err
}

// CreateTable implements [Catalog].
func (g *Glue) CreateTable(ctx context.Context, t *Table) error {
	if err := checkGlueTable(t); err != nil {
		return err
	}
	return g.session.call(ctx, "create "+t.Name, func(c *glue.Client) error {
		_, err := c.CreateTable(ctx, &glue.CreateTableInput{DatabaseName: &g.database, TableInput: toGlue(t, &types.Table{Owner: new(tableOwner)})})
		return err
	})
}

// AlterTable implements [Catalog]. Glue has no call that changes a table with its partitions.
// The table comes last, so that after an interruption it still shows that the change is due.
func (g *Glue) AlterTable(ctx context.Context, t *Table) error {
	if err := checkGlueTable(t); err != nil {
		return err
	}
	stored, _ := t.stored.(*types.Table)
	return g.session.call(ctx, "alter "+t.Name, func(c *glue.Client) error {
		err := g.visitPartitions(ctx, c, t.Name, true, func(page []types.Partition) error { return g.updateColumns(ctx, c, t, page) })
		if err != nil {
			return err
		}
		// Archived versions count against a quota.
		_, err = c.UpdateTable(ctx, &glue.UpdateTableInput{DatabaseName: &g.database, TableInput: toGlue(t, stored), VersionId: stored.VersionId, SkipArchive: new(true)})
		return err
	})
}

func (g *Glue) updateColumns(ctx context.Context, c *glue.Client, t *Table, partitions []types.Partition) error {
	var entries []types.BatchUpdatePartitionRequestEntry
	for _, p := range partitions {
		if sd := p.StorageDescriptor; sd != nil && !slices.Equal(fromGlueColumns(sd.Columns), t.Columns) {
			sd.Columns = glueColumns(t.Columns, nil)
			entries = append(entries, types.BatchUpdatePartitionRequestEntry{
				PartitionValueList: p.Values, PartitionInput: &types.PartitionInput{Values: p.Values, Parameters: p.Parameters, StorageDescriptor: sd},
			})
		}
	}
	for batch := range slices.Chunk(entries, glueBatch) {
		reply, err := c.BatchUpdatePartition(ctx, &glue.BatchUpdatePartitionInput{DatabaseName: &g.database, TableName: &t.Name, Entries: batch})
		if err != nil {
			return err
		}
		for _, failure := range reply.Errors {
			if err := partitionError(failure.PartitionValueList, failure.ErrorDetail, "EntityNotFoundException"); err != nil {
				return err
			}
		}
	}
	return nil
}

// DropTable implements [Catalog].
func (g *Glue) DropTable(ctx context.Context, name string) error {
	return g.session.call(ctx, "drop "+name, func(c *glue.Client) error {
		_, err := c.DeleteTable(ctx, &glue.DeleteTableInput{DatabaseName: &g.database, Name: &name})
		return err
	})
}

// Partitions implements [Catalog].
func (g *Glue) Partitions(ctx context.Context, name string) (partitions [][]string, err error) {
	err = g.session.call(ctx, "list the partitions of "+name, func(c *glue.Client) error {
		return g.visitPartitions(ctx, c, name, false, func(page []types.Partition) error {
			for _, p := range page {
				partitions = append(partitions, p.Values)
			}
			return nil
		})
	})
	return partitions, err
}

func (g *Glue) visitPartitions(ctx context.Context, c *glue.Client, name string, withColumns bool, visit func([]types.Partition) error) error {
	request := &glue.GetPartitionsInput{DatabaseName: &g.database, TableName: &name, ExcludeColumnSchema: new(!withColumns)}
	pages := glue.NewGetPartitionsPaginator(c, request, func(o *glue.GetPartitionsPaginatorOptions) { o.StopOnDuplicateToken = true })
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return err
		}
		if err := visit(page.Partitions); err != nil {
			return err
		}
	}
	return nil
}

// AddPartitions implements [Catalog].
func (g *Glue) AddPartitions(ctx context.Context, t *Table, partitions []Partition) error {
	return g.session.call(ctx, "add partitions to "+t.Name, func(c *glue.Client) error {
		for batch := range slices.Chunk(partitions, glueBatch) {
			request := &glue.BatchCreatePartitionInput{DatabaseName: &g.database, TableName: &t.Name}
			for _, p := range batch {
				sd := glueStorage(t, nil)
				sd.Location = &p.Location
				request.PartitionInputList = append(request.PartitionInputList, types.PartitionInput{Values: p.Values, StorageDescriptor: sd})
			}
			reply, err := c.BatchCreatePartition(ctx, request)
			if err != nil {
				return err
			}
			for _, failure := range reply.Errors {
				if err := partitionError(failure.PartitionValues, failure.ErrorDetail, "AlreadyExistsException"); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// partitionError returns the failure of one entry of a batch, or nil if it has the harmless code.
func partitionError(values []string, detail *types.ErrorDetail, harmless string) error {
	if detail == nil || aws.ToString(detail.ErrorCode) == harmless {
		return nil
	}
	return fmt.Errorf("partition %q: %s: %s", values, aws.ToString(detail.ErrorCode), aws.ToString(detail.ErrorMessage))
}
