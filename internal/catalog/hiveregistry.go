package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	hms "github.com/beltran/gohive/hive_metastore"

	"github.com/millrace-cdc/millrace/internal/iceberg"
)

const (
	// HiveEngineProperty tells each writer of a table to register it with the classes that Hive reads it through.
	HiveEngineProperty = "engine.hive.enabled"
	lockProperty       = "engine.hive.lock-enabled"
	// metastoreConnections is how many calls may overlap.
	metastoreConnections = 4
)

// HiveOptions say how to reach the metastore of Iceberg tables.
type HiveOptions struct {
	// Addresses come from [ParseMetastoreURI].
	Addresses []string
	// Locks may be false only for a metastore that checks a commit's expected parameter, as Hive 4 does.
	Locks bool
	Login MetastoreLogin
}

// metastorePool lets several goroutines call a metastore. It holds the connections that are not in use.
type metastorePool chan *thriftServers

func (p metastorePool) call(ctx context.Context, action string, timeout time.Duration, requests func(*thriftClient) error) error {
	select {
	case servers := <-p:
		defer func() { p <- servers }()
		return servers.call(ctx, action, timeout, requests)
	case <-ctx.Done():
		return ctx.Err()
	}
}

// HiveRegistry is a [Registry] in a Hive metastore of release 3 or 4.
type HiveRegistry struct {
	pool  metastorePool
	locks bool
}

// NewHiveRegistry connects at the first call.
func NewHiveRegistry(o HiveOptions) *HiveRegistry {
	h := &HiveRegistry{pool: make(metastorePool, metastoreConnections), locks: o.Locks}
	for range metastoreConnections {
		h.pool <- &thriftServers{addresses: o.Addresses, setting: propertyPrefix + "uri", login: o.Login}
	}
	return h
}

// Close closes the connections that are not in use.
func (h *HiveRegistry) Close() {
	for range metastoreConnections {
		select {
		case servers := <-h.pool:
			servers.disconnect()
			h.pool <- servers
		default:
		}
	}
}

// CreateNamespace implements [Registry].
func (h *HiveRegistry) CreateNamespace(ctx context.Context, namespace, location string) error {
	return h.pool.call(ctx, "create the database "+namespace, callTimeout, func(c *thriftClient) error {
		err := c.CreateDatabase(ctx, &hms.Database{Name: namespace, LocationUri: location, OwnerName: new(tableOwner)})
		if is[*hms.AlreadyExistsException](err) {
			return nil
		}
		return err
	})
}

// NamespaceLocation implements [Registry].
func (h *HiveRegistry) NamespaceLocation(ctx context.Context, namespace string) (string, error) {
	if err := checkName(namespace); err != nil {
		return "", err
	}
	var database *hms.Database
	err := h.pool.call(ctx, "read the database "+namespace, callTimeout, func(c *thriftClient) (err error) {
		database, err = c.GetDatabase(ctx, namespace)
		if is[*hms.NoSuchObjectException](err) {
			return nil
		}
		return err
	})
	if err != nil {
		return "", err
	}
	if database == nil {
		return "", fmt.Errorf("%w: %s", iceberg.ErrNoSuchNamespace, namespace)
	}
	return database.LocationUri, nil
}

// MetadataFile implements [Registry].
func (h *HiveRegistry) MetadataFile(ctx context.Context, name iceberg.Name) (string, error) {
	var stored *hms.Table
	err := h.pool.call(ctx, "read "+name.String(), callTimeout, func(c *thriftClient) (err error) {
		stored, err = readTable(ctx, c, name.Namespace, name.Table)
		return err
	})
	if err != nil {
		return "", err
	}
	if stored == nil {
		return "", fmt.Errorf("%w: %s", iceberg.ErrNoSuchTable, name)
	}
	return metadataFileOf(name, stored.Parameters)
}

// Add implements [Registry]. It needs no lock, since the metastore lets only one table have a name.
func (h *HiveRegistry) Add(ctx context.Context, name iceberg.Name, m *iceberg.Metadata) error {
	if err := checkName(name.Table); err != nil {
		return err
	}
	blank := hms.NewTable()
	blank.DbName, blank.TableName, blank.Owner = name.Namespace, name.Table, tableOwner
	var exists bool
	err := h.pool.call(ctx, "create "+name.String(), callTimeout, func(c *thriftClient) error {
		err := c.CreateTable(ctx, toHiveIceberg(m, blank))
		exists = is[*hms.AlreadyExistsException](err)
		return err
	})
	if exists {
		return fmt.Errorf("%w: %s", iceberg.ErrTableExists, name)
	}
	return err
}

// Replace implements [Registry]. Hive 4 compares the metadata location itself. Hive 3 does not, so every writer takes a lock.
func (h *HiveRegistry) Replace(ctx context.Context, name iceberg.Name, baseFile string, next *iceberg.Metadata) (err error) {
	swap := hiveSwap{name: name, baseFile: baseFile, next: next}
	if next.Properties.GetBool(lockProperty, h.locks) {
		swap.lock, err = lockTable(ctx, h.pool, strings.ToLower(name.Namespace), strings.ToLower(name.Table))
		if err != nil {
			return err
		}
	}
	err = h.pool.call(ctx, "commit to "+name.String(), lockedCallTimeout, func(c *thriftClient) error { return swap.attempt(ctx, c) })
	// A request that is still on its way must find the lock held, so the lock is left to expire.
	if swap.lock != nil && !swap.inDoubt {
		swap.lock.release(ctx)
	}
	switch {
	case swap.inDoubt:
		return unknownOutcome(cmp.Or(err, errors.New("the connection to the metastore broke")))
	case swap.isRefused():
		return swap.refusal
	}
	return err
}

// hiveSwap is one change of a table's metadata location.
type hiveSwap struct {
	name     iceberg.Name
	baseFile string
	next     *iceberg.Metadata
	lock     *hiveLock // may be nil

	// inDoubt means that the change was sent, and may yet take effect.
	inDoubt bool
	// refusal says why the table was not changed.
	refusal error
}

// attempt is repeated after a broken connection, but sends the change only once.
func (s *hiveSwap) attempt(ctx context.Context, c *thriftClient) error {
	if s.lock != nil && !s.inDoubt {
		err := s.lock.heartbeat(ctx, c)
		if is[*hms.NoSuchLockException](err) {
			s.refusal = fmt.Errorf("%w: the lock of %s has expired", iceberg.ErrConflict, s.name)
		}
		if err != nil {
			return err
		}
	}
	stored, err := readTable(ctx, c, s.name.Namespace, s.name.Table)
	switch {
	case err != nil:
		return err
	case s.inDoubt:
		s.inDoubt = stored == nil || stored.Parameters[metadataParameter] != s.next.File
		return nil
	case stored == nil:
		s.refusal = fmt.Errorf("%w: %s", iceberg.ErrNoSuchTable, s.name)
	default:
		s.refusal = checkUnchanged(stored.Parameters, s.baseFile)
	}
	if s.isRefused() {
		return nil
	}
	return s.send(ctx, c, stored)
}

func (s *hiveSwap) isRefused() bool { return s.refusal != nil }

func (s *hiveSwap) send(ctx context.Context, c *thriftClient, stored *hms.Table) error {
	err := allowTypeChanges(ctx, c)
	if err != nil {
		return err
	}
	s.inDoubt = true
	err = c.AlterTableWithEnvironmentContext(ctx, stored.DbName, stored.TableName, toHiveIceberg(s.next, stored), &hms.EnvironmentContext{
		Properties: map[string]string{"DO_NOT_UPDATE_STATS": "true", "expected_parameter_key": metadataParameter, "expected_parameter_value": s.baseFile},
	})
	s.inDoubt = err != nil && isConnectionFailure(err)
	if err == nil || s.inDoubt {
		return err
	}
	// The metastore may report an error after it has made the change, as when a listener fails.
	s.inDoubt = true
	stored, lookErr := readTable(ctx, c, s.name.Namespace, s.name.Table)
	if lookErr != nil || stored == nil {
		return lookErr
	}
	current := stored.Parameters[metadataParameter]
	s.inDoubt = current != s.baseFile && current != s.next.File
	if current == s.next.File {
		return nil
	}
	return err
}

// toHiveIceberg takes from stored what the metadata does not decide.
func toHiveIceberg(m *iceberg.Metadata, stored *hms.Table) *hms.Table {
	t := &Table{Name: stored.TableName, Columns: icebergColumns(m), Location: m.Location, Parameters: icebergParameters(stored.Parameters, m)}
	const handler, classes = "storage_handler", "org.apache.iceberg.mr.hive.HiveIceberg"
	if m.Properties.GetBool(HiveEngineProperty, t.Parameters[handler] != "") {
		t.Parameters[handler] = classes + "StorageHandler"
		t.Format = Format{SerDe: classes + "SerDe", Input: classes + "InputFormat", Output: classes + "OutputFormat"}
	} else {
		delete(t.Parameters, handler)
		t.Format = Format{
			SerDe: "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe",
			Input: "org.apache.hadoop.mapred.FileInputFormat", Output: "org.apache.hadoop.mapred.FileOutputFormat",
		}
	}
	return toThrift(t, stored)
}
