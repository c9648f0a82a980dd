package catalog

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/iceberg"
)

// RESTOptions say where an Iceberg REST catalog is, and how to log in.
type RESTOptions struct {
	// URL has no slash at its end.
	URL, Warehouse, Prefix string
	Headers                http.Header
	// OAuth and Signing may each be nil.
	OAuth   *OAuthOptions
	Signing *SigningOptions
}

// RESTProperties are what a REST catalog tells its clients. A client's own properties rank between the two.
type RESTProperties struct {
	Defaults  map[string]string `json:"defaults"`
	Overrides map[string]string `json:"overrides"`
}

// TableAccess is what a REST catalog says about the way to one table's files.
type TableAccess struct {
	// Properties override all of the catalog's.
	Properties map[string]string `json:"config"`
	// Credentials override those, for the locations that start with their prefix.
	Credentials []struct {
		Prefix     string            `json:"prefix"`
		Properties map[string]string `json:"config"`
	} `json:"storage-credentials"`
}

// REST is an [iceberg.Catalog] that speaks the protocol of Iceberg's REST catalogs.
type REST struct {
	Properties RESTProperties

	session *restSession
	// root is the path below which the namespaces are. separator joins the levels of a namespace in a path.
	root, separator string
	store           func(iceberg.Name, TableAccess) iceberg.FileIO
}

// OpenREST asks the catalog for its properties. store makes the FileIO of each table that is loaded.
func OpenREST(ctx context.Context, o RESTOptions, store func(iceberg.Name, TableAccess) iceberg.FileIO) (*REST, error) {
	session, err := newRESTSession(ctx, o)
	if err != nil {
		return nil, err
	}
	r := &REST{session: session, store: store}
	path := "/v1/config"
	if o.Warehouse != "" {
		path += "?warehouse=" + escape(o.Warehouse)
	}
	err = session.call(ctx, "give its configuration", path, nil, &r.Properties)
	if err != nil {
		r.Close()
		return nil, err
	}
	r.adopt(o)
	return r, nil
}

// adopt follows the catalog's properties that concern the requests.
func (r *REST) adopt(o RESTOptions) {
	defaults, overrides := r.Properties.Defaults, r.Properties.Overrides
	// A login that was meant for TLS is never sent without it.
	if moved := overrides["uri"]; strings.HasPrefix(moved, "https://") || strings.HasPrefix(moved, "http://") && strings.HasPrefix(o.URL, "http://") {
		r.session.url = strings.TrimRight(moved, "/")
	}
	r.root = strings.TrimSuffix("/v1/"+strings.Trim(cmp.Or(overrides["prefix"], o.Prefix, defaults["prefix"]), "/"), "/") + "/namespaces"
	r.separator = cmp.Or(overrides["namespace-separator"], defaults["namespace-separator"], "%1F")
	for name, value := range connect.Props(defaults).Under("header.") {
		r.session.headers.Set(name, cmp.Or(o.Headers.Get(name), value))
	}
	for name, value := range connect.Props(overrides).Under("header.") {
		r.session.headers.Set(name, value)
	}
}

// Close releases the idle connections.
func (r *REST) Close() { r.session.transport.CloseIdleConnections() }

// escape leaves no plus sign, which some catalogs take for a space and others do not.
func escape(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }

func (r *REST) tablesPath(namespace string) string {
	return r.root + "/" + strings.ReplaceAll(escape(namespace), ".", r.separator) + "/tables"
}

func (r *REST) tablePath(name iceberg.Name) string {
	return r.tablesPath(name.Namespace) + "/" + escape(name.Table)
}

// CreateNamespace implements [iceberg.Catalog]. It creates the namespace's parents too, if the catalog asks for them.
func (r *REST) CreateNamespace(ctx context.Context, namespace string) error {
	create := func() error {
		request := map[string]any{"namespace": strings.Split(namespace, "."), "properties": struct{}{}}
		return r.session.call(ctx, "create the namespace "+namespace, r.root, request, nil)
	}
	err := create()
	child, nested := iceberg.ParseName(namespace)
	if nested && (refusedWith(err, http.StatusNotFound) || refusedWith(err, http.StatusBadRequest)) {
		err = r.CreateNamespace(ctx, child.Namespace)
		if err != nil {
			return err
		}
		err = create()
	}
	if refusedWith(err, http.StatusConflict) {
		return nil
	}
	return err
}

// tableReply is the reply to a request that creates, loads or changes a table.
type tableReply struct {
	TableAccess
	File     string          `json:"metadata-location"`
	Metadata json.RawMessage `json:"metadata"`
}

func (t *tableReply) metadata(name iceberg.Name) (*iceberg.Metadata, error) {
	m := new(iceberg.Metadata)
	err := m.UnmarshalJSON(t.Metadata)
	if err != nil {
		return nil, fmt.Errorf("the metadata of %s: %w", name, err)
	}
	m.File = t.File
	return m, nil
}

// CreateTable implements [iceberg.Catalog].
func (r *REST) CreateTable(ctx context.Context, name iceberg.Name, definition iceberg.Definition) (*iceberg.Metadata, iceberg.FileIO, error) {
	properties := map[string]string{"format-version": "2"} // Some catalogs would choose 1.
	maps.Copy(properties, definition.Properties)
	request := map[string]any{"name": name.Table, "schema": iceberg.StoreSchema(definition.Schema), "properties": properties, "stage-create": false}
	if definition.Location != "" {
		request["location"] = definition.Location
	}
	if definition.Spec.NumFields() > 0 {
		request["partition-spec"] = &definition.Spec
	}
	var reply tableReply
	err := r.session.call(ctx, "create "+name.String(), r.tablesPath(name.Namespace), request, &reply)
	switch {
	case refusedWith(err, http.StatusNotFound):
		return nil, nil, fmt.Errorf("%w: %s", iceberg.ErrNoSuchNamespace, name.Namespace)
	case refusedWith(err, http.StatusConflict):
		return nil, nil, fmt.Errorf("%w: %s", iceberg.ErrTableExists, name)
	case err != nil:
		return nil, nil, err
	}
	m, err := reply.metadata(name)
	return m, r.store(name, reply.TableAccess), err
}

// LoadTable implements [iceberg.Catalog].
func (r *REST) LoadTable(ctx context.Context, name iceberg.Name) (*iceberg.Metadata, iceberg.FileIO, error) {
	reply, err := r.load(ctx, name, "")
	if err != nil {
		return nil, nil, err
	}
	m, err := reply.metadata(name)
	return m, r.store(name, reply.TableAccess), err
}

// Access asks again for the way to a table's files, since the credentials in it expire.
func (r *REST) Access(ctx context.Context, name iceberg.Name) (TableAccess, error) {
	reply, err := r.load(ctx, name, "?snapshots=refs")
	return reply.TableAccess, err
}

func (r *REST) load(ctx context.Context, name iceberg.Name, query string) (reply tableReply, err error) {
	err = r.session.call(ctx, "load "+name.String(), r.tablePath(name)+query, nil, &reply)
	if refusedWith(err, http.StatusNotFound) {
		err = fmt.Errorf("%w: %s", iceberg.ErrNoSuchTable, name)
	}
	return reply, err
}

// CommitTable implements [iceberg.Catalog].
func (r *REST) CommitTable(ctx context.Context, name iceberg.Name, requirements []iceberg.Requirement, updates []iceberg.Update) (*iceberg.Metadata, error) {
	request := map[string]any{
		"identifier":   map[string]any{"namespace": strings.Split(name.Namespace, "."), "name": name.Table},
		"requirements": append([]iceberg.Requirement{}, requirements...), "updates": updates,
	}
	var reply tableReply
	err := r.session.call(ctx, "commit to "+name.String(), r.tablePath(name), request, &reply)
	switch {
	case is[unanswered](err):
		return nil, unknownOutcome(err)
	case refusedWith(err, http.StatusNotFound):
		return nil, fmt.Errorf("%w: %s", iceberg.ErrNoSuchTable, name)
	case refusedWith(err, http.StatusConflict):
		r, _ := errors.AsType[refusal](err)
		return nil, fmt.Errorf("%w: %w", iceberg.ErrConflict, r)
	case err != nil:
		return nil, err
	}
	m, err := reply.metadata(name)
	if err != nil {
		return nil, unknownOutcome(err)
	}
	return m, nil
}

func unknownOutcome(cause error) error {
	return connect.Retriable(fmt.Errorf("%w: %w", iceberg.ErrUnknownOutcome, cause))
}
