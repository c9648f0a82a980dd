// Package restcatalog is a small Iceberg REST catalog, for `millrace dev` and for tests. It checks no credentials.
package restcatalog

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	iceberggo "github.com/apache/iceberg-go"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/catalog"
	"github.com/millrace-cdc/millrace/internal/iceberg"
)

const maxRequestBytes = 16 << 20

// Options say where the catalog keeps its state.
type Options struct {
	// File keeps the namespaces, and the location of each table's metadata.
	File string
	// Warehouse is where new tables go, such as s3://bucket/lake. Store reaches it.
	Warehouse string
	Store     *s3.Client
	// Properties tell clients how to reach the store. They may be nil.
	Properties map[string]string
}

type server struct {
	registry   *fileRegistry
	catalog    *catalog.RegistryCatalog
	properties map[string]string
}

// New returns the handler of the paths below /v1.
func New(o Options) (http.Handler, error) {
	registry, err := openRegistry(o.File)
	if err != nil {
		return nil, err
	}
	s := &server{registry: registry, catalog: catalog.NewRegistryCatalog(registry, metadataStore{o.Store}, o.Warehouse), properties: map[string]string{}}
	maps.Copy(s.properties, o.Properties)

	const namespaces, namespace, table = "/namespaces", "/namespaces/{namespace}", "/namespaces/{namespace}/tables/{table}"
	routes := []struct {
		method, path string
		answer       func(*http.Request) (any, error)
	}{
		{"GET", namespaces, s.listNamespaces}, {"POST", namespaces, s.createNamespace}, {"GET", namespace, s.loadNamespace},
		{"GET", namespace + "/tables", s.listTables}, {"POST", namespace + "/tables", s.createTable},
		{"GET", table, s.loadTable}, {"POST", table, s.commitTable}, {"DELETE", table, s.dropTable},
	}
	mux := http.NewServeMux()
	var endpoints []string
	for _, route := range routes {
		mux.Handle(route.method+" /v1"+route.path, handler(route.answer))
		endpoints = append(endpoints, route.method+" /v1/{prefix}"+route.path)
	}
	mux.Handle("GET /v1/config", handler(func(*http.Request) (any, error) {
		return object{"defaults": s.properties, "overrides": object{}, "endpoints": endpoints}, nil
	}))
	return http.MaxBytesHandler(mux, maxRequestBytes), nil
}

type object = map[string]any

// handler answers with JSON, or with no content for nil.
type handler func(*http.Request) (any, error)

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	reply, err := h(r)
	status := http.StatusOK
	if err != nil {
		var kind string
		status, kind = classify(err)
		reply = object{"error": object{"code": status, "type": kind, "message": err.Error()}}
	} else if reply == nil || r.Method == http.MethodHead {
		w.WriteHeader(http.StatusNoContent)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(reply) // The client has gone.
}

func classify(err error) (status int, kind string) {
	switch {
	case errors.Is(err, iceberg.ErrNoSuchTable):
		return http.StatusNotFound, "NoSuchTableException"
	case errors.Is(err, iceberg.ErrNoSuchNamespace):
		return http.StatusNotFound, "NoSuchNamespaceException"
	case errors.Is(err, iceberg.ErrTableExists), errors.Is(err, errNamespaceExists):
		return http.StatusConflict, "AlreadyExistsException"
	case errors.Is(err, iceberg.ErrConflict):
		return http.StatusConflict, "CommitFailedException"
	case connect.IsRetriable(err):
		return http.StatusInternalServerError, "ServiceFailureException"
	}
	return http.StatusBadRequest, "BadRequestException"
}

// namespaceOf takes a namespace from a path or a query.
func namespaceOf(text string) string { return strings.ReplaceAll(text, "\x1f", ".") }

func nameOf(r *http.Request) iceberg.Name {
	return iceberg.Name{Namespace: namespaceOf(r.PathValue("namespace")), Table: r.PathValue("table")}
}

func (s *server) listNamespaces(r *http.Request) (any, error) {
	found := [][]string{}
	for _, namespace := range s.registry.namespaces() {
		if child, _ := iceberg.ParseName(namespace); child.Namespace == namespaceOf(r.URL.Query().Get("parent")) {
			found = append(found, strings.Split(namespace, "."))
		}
	}
	return object{"namespaces": found}, nil
}

var errNamespaceExists = errors.New("the namespace already exists")

func (s *server) createNamespace(r *http.Request) (any, error) {
	var request struct{ Namespace []string }
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		return nil, err
	}
	namespace := strings.Join(request.Namespace, ".")
	if slices.Contains(strings.Split(namespace, "."), "") {
		return nil, errors.New("each level of a namespace needs a name")
	}
	if _, err := s.registry.NamespaceLocation(r.Context(), namespace); err == nil {
		return nil, fmt.Errorf("%w: %s", errNamespaceExists, namespace)
	}
	return object{"namespace": request.Namespace, "properties": object{}}, s.catalog.CreateNamespace(r.Context(), namespace)
}

func (s *server) loadNamespace(r *http.Request) (any, error) {
	namespace := nameOf(r).Namespace
	_, err := s.registry.NamespaceLocation(r.Context(), namespace)
	return object{"namespace": strings.Split(namespace, "."), "properties": object{}}, err
}

func (s *server) listTables(r *http.Request) (any, error) {
	namespace, found := nameOf(r).Namespace, []object{}
	tables, err := s.registry.tables(namespace)
	for _, table := range tables {
		found = append(found, object{"namespace": strings.Split(namespace, "."), "name": table})
	}
	return object{"identifiers": found}, err
}

func (s *server) createTable(r *http.Request) (any, error) {
	var request struct {
		Name, Location string
		Schema         *iceberggo.Schema
		Spec           iceberggo.PartitionSpec `json:"partition-spec"`
		Properties     map[string]string
		Staged         bool `json:"stage-create"`
	}
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		return nil, err
	}
	if request.Name == "" || request.Schema == nil || request.Staged {
		return nil, errors.New("a new table needs a name and a schema, and this catalog cannot stage it")
	}
	m, _, err := s.catalog.CreateTable(r.Context(), iceberg.Name{Namespace: nameOf(r).Namespace, Table: request.Name},
		iceberg.Definition{Schema: request.Schema, Spec: request.Spec, Location: request.Location, Properties: request.Properties})
	if err != nil {
		return nil, err
	}
	return object{"metadata-location": m.File, "metadata": m, "config": s.properties}, nil
}

func (s *server) loadTable(r *http.Request) (any, error) {
	m, _, err := s.catalog.LoadTable(r.Context(), nameOf(r))
	if err != nil {
		return nil, err
	}
	return object{"metadata-location": m.File, "metadata": m, "config": s.properties}, nil
}

func (s *server) commitTable(r *http.Request) (any, error) {
	var request struct {
		Requirements []iceberg.Requirement
		Updates      []iceberg.Update
	}
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		return nil, err
	}
	m, err := s.catalog.CommitTable(r.Context(), nameOf(r), request.Requirements, request.Updates)
	if err != nil {
		return nil, err
	}
	return object{"metadata-location": m.File, "metadata": m}, nil
}

func (s *server) dropTable(r *http.Request) (any, error) {
	if strings.EqualFold(r.URL.Query().Get("purgeRequested"), "true") {
		return nil, errors.New("this catalog deletes no files; drop the table without PURGE")
	}
	return nil, s.registry.drop(nameOf(r))
}
