package catalog

import (
	"context"
	"fmt"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/glue"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"

	"github.com/millrace-cdc/millrace/internal/awsauth"
	"github.com/millrace-cdc/millrace/internal/iceberg"
)

// GlueRegistryOptions say which of Glue's catalogs has the Iceberg tables.
type GlueRegistryOptions struct {
	Glue GlueOptions
	// Account is empty for that of the credentials.
	Account string
	// SkipArchive keeps no earlier versions of a table, which count against a quota.
	SkipArchive bool
}

// GlueRegistry is a [Registry] in the AWS Glue Data Catalog.
type GlueRegistry struct {
	session     glueSession
	account     *string
	skipArchive bool
}

// OpenGlueRegistry finds the credentials.
func OpenGlueRegistry(ctx context.Context, o GlueRegistryOptions) (*GlueRegistry, error) {
	g := &GlueRegistry{session: glueSession{options: o.Glue}, skipArchive: o.SkipArchive}
	if o.Account != "" {
		g.account = &o.Account
	}
	// Once it is connected, the session is safe for concurrent use.
	err := g.session.connect(ctx)
	if err == nil && g.session.client.Options().Region == "" {
		err = fmt.Errorf("Glue needs a region; set %sclient.region", propertyPrefix)
	}
	if err != nil {
		g.Close()
		return nil, err
	}
	return g, nil
}

// Close releases the idle connections.
func (g *GlueRegistry) Close() { g.session.close() }

// CreateNamespace implements [Registry].
func (g *GlueRegistry) CreateNamespace(ctx context.Context, namespace, location string) error {
	database := &types.DatabaseInput{Name: &namespace}
	if location != "" {
		database.LocationUri = &location
	}
	return g.session.call(ctx, "create the database "+namespace, func(c *glue.Client) error {
		_, err := c.CreateDatabase(ctx, &glue.CreateDatabaseInput{CatalogId: g.account, DatabaseInput: database})
		if is[*types.AlreadyExistsException](err) {
			return nil
		}
		return err
	})
}

// NamespaceLocation implements [Registry].
func (g *GlueRegistry) NamespaceLocation(ctx context.Context, namespace string) (location string, err error) {
	if err := checkName(namespace); err != nil {
		return "", err
	}
	var missing bool
	err = g.session.call(ctx, "read the database "+namespace, func(c *glue.Client) error {
		reply, err := c.GetDatabase(ctx, &glue.GetDatabaseInput{CatalogId: g.account, Name: &namespace})
		missing = is[*types.EntityNotFoundException](err)
		if err == nil && reply.Database != nil {
			location = aws.ToString(reply.Database.LocationUri)
		}
		return err
	})
	if missing {
		err = fmt.Errorf("%w: %s", iceberg.ErrNoSuchNamespace, namespace)
	}
	return location, err
}

// MetadataFile implements [Registry].
func (g *GlueRegistry) MetadataFile(ctx context.Context, name iceberg.Name) (string, error) {
	stored, err := g.read(ctx, name)
	if err != nil {
		return "", err
	}
	return metadataFileOf(name, stored.Parameters)
}

func (g *GlueRegistry) read(ctx context.Context, name iceberg.Name) (stored *types.Table, err error) {
	err = g.session.call(ctx, "read "+name.String(), func(c *glue.Client) error {
		reply, err := c.GetTable(ctx, &glue.GetTableInput{CatalogId: g.account, DatabaseName: &name.Namespace, Name: &name.Table})
		if is[*types.EntityNotFoundException](err) {
			return nil
		}
		if err == nil {
			stored = reply.Table
		}
		return err
	})
	if err == nil && stored == nil {
		err = fmt.Errorf("%w: %s", iceberg.ErrNoSuchTable, name)
	}
	return stored, err
}

// Add implements [Registry].
func (g *GlueRegistry) Add(ctx context.Context, name iceberg.Name, m *iceberg.Metadata) error {
	if err := checkName(name.Table); err != nil {
		return err
	}
	var exists bool
	err := g.session.call(ctx, "create "+name.String(), func(c *glue.Client) error {
		table := toGlueIceberg(m, &types.Table{Name: &name.Table, Owner: new(tableOwner)})
		_, err := c.CreateTable(ctx, &glue.CreateTableInput{CatalogId: g.account, DatabaseName: &name.Namespace, TableInput: table})
		exists = is[*types.AlreadyExistsException](err)
		return err
	})
	if exists {
		return fmt.Errorf("%w: %s", iceberg.ErrTableExists, name)
	}
	return err
}

// Replace implements [Registry]. Glue refuses a change to any version of the table but the latest.
func (g *GlueRegistry) Replace(ctx context.Context, name iceberg.Name, baseFile string, next *iceberg.Metadata) error {
	stored, err := g.read(ctx, name)
	if err != nil {
		return err
	}
	if err := checkUnchanged(stored.Parameters, baseFile); err != nil {
		return err
	}
	request := &glue.UpdateTableInput{
		CatalogId: g.account, DatabaseName: &name.Namespace, TableInput: toGlueIceberg(next, stored), VersionId: stored.VersionId, SkipArchive: &g.skipArchive,
	}
	var reply awsauth.Reply
	err = g.session.call(ctx, "commit to "+name.String(), func(c *glue.Client) error {
		// A repeated request would conflict with the first, and so hide its success.
		_, err := c.UpdateTable(ctx, request, func(o *glue.Options) { o.Retryer, o.RetryMaxAttempts = aws.NopRetryer{}, 0 })
		reply = awsauth.ReplyOf(err)
		return err
	})
	switch {
	case err == nil, is[awsauth.Error](err):
		return err
	case reply.Code == "ConcurrentModificationException", reply.Code == "VersionMismatchException":
		return fmt.Errorf("%w: Glue has a later version of %s", iceberg.ErrConflict, name)
	case !reply.IsRefusal() || reply.Code == "OperationTimeoutException" || reply.Code == "InternalServiceException":
		return unknownOutcome(err)
	}
	return err
}

// toGlueIceberg takes from stored what the metadata does not decide.
func toGlueIceberg(m *iceberg.Metadata, stored *types.Table) *types.TableInput {
	var sd types.StorageDescriptor
	if stored.StorageDescriptor != nil {
		sd = *stored.StorageDescriptor
	}
	sd.Location, sd.Columns = &m.Location, glueColumns(icebergColumns(m), sd.Columns)
	for i, field := range m.Schema().Fields() {
		sd.Columns[i].Parameters = map[string]string{
			"iceberg.field.id": strconv.Itoa(field.ID), "iceberg.field.optional": strconv.FormatBool(!field.Required), "iceberg.field.current": "true",
		}
	}
	return &types.TableInput{
		Name: stored.Name, TableType: new(externalTable), Parameters: icebergParameters(stored.Parameters, m), StorageDescriptor: &sd,
		Owner: stored.Owner, Description: stored.Description, Retention: stored.Retention,
	}
}
