package schemaregistry

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/codec/avrodata"
)

// maxReferences limits the schemas that one schema may refer to, directly or not.
const maxReferences = 1000

// Schema is an Avro schema that the registry holds.
type Schema struct {
	ID int
	avrodata.Definition
	stored sr.SubjectSchema
}

// Register stores a schema under a subject unless it is there, and returns its id.
func (c *Client) Register(ctx context.Context, subject, text string) (id int, err error) {
	// Apicurio also answers with a conflict if another client creates the subject at the same moment.
	for range 2 {
		id, err = call(ctx, c, "register a schema under "+subject, func(api *sr.Client) (int, error) {
			return api.RegisterSchema(c.normalizing(ctx), subject, sr.Schema{Schema: text}, -1, -1)
		})
		if !errors.Is(err, ErrConflict) {
			break
		}
		if id, err := c.Find(ctx, subject, text); err == nil || connect.IsRetriable(err) {
			return id, err
		}
	}
	return checkID(id, err)
}

// Find returns the id of a schema that a subject already has.
func (c *Client) Find(ctx context.Context, subject, text string) (id int, err error) {
	found, err := c.lookUp(ctx, subject, sr.Schema{Schema: text})
	return checkID(found.ID, err)
}

// Version returns a schema's version within a subject.
func (c *Client) Version(ctx context.Context, subject string, schema *Schema) (int, error) {
	found, err := c.lookUp(ctx, inContextOf(schema.stored.Subject, subject), schema.stored.Schema)
	return found.Version, err
}

func (c *Client) lookUp(ctx context.Context, subject string, schema sr.Schema) (sr.SubjectSchema, error) {
	return call(ctx, c, "find the schema under "+subject, func(api *sr.Client) (sr.SubjectSchema, error) {
		return api.LookupSchema(c.normalizing(ctx), subject, schema)
	})
}

func (c *Client) normalizing(ctx context.Context) context.Context {
	if c.config.normalize {
		return sr.WithParams(ctx, sr.Normalize)
	}
	return ctx
}

// checkID refuses a reply without a valid id, as a service that is not a registry would give.
func checkID(id int, err error) (int, error) {
	if err == nil && (id <= 0 || id != int(int32(id))) {
		err = connect.Fatal(errors.New("the reply has no schema id; " + checkURL))
	}
	return id, err
}

// ByID returns the schema with an id. A registry can have several contexts, each with ids of its own.
// subject, which may be empty, tells the registry which context is meant.
func (c *Client) ByID(ctx context.Context, subject string, id int) (*Schema, error) {
	found, err := call(ctx, c, fmt.Sprint("get schema ", id), func(api *sr.Client) (found sr.SubjectSchema, err error) {
		err = api.Do(sr.WithParams(ctx, sr.Subject(subject)), http.MethodGet, fmt.Sprint("/schemas/ids/", id), nil, &found)
		return found, err
	})
	if errors.Is(err, ErrNotFound) && subject != "" { // a copied topic has no subject of its own
		return c.ByID(ctx, "", id)
	}
	if err != nil {
		return nil, err
	}
	found.ID = id
	return c.resolve(ctx, found)
}

// Latest returns a subject's newest schema.
func (c *Client) Latest(ctx context.Context, subject string) (*Schema, error) {
	const latest = -1
	found, err := c.byVersion(ctx, subject, latest)
	_, err = checkID(found.ID, err)
	if err != nil {
		return nil, err
	}
	return c.resolve(ctx, found)
}

func (c *Client) byVersion(ctx context.Context, subject string, version int) (sr.SubjectSchema, error) {
	return call(ctx, c, "get a schema of "+subject, func(api *sr.Client) (sr.SubjectSchema, error) {
		return api.SchemaByVersion(ctx, subject, version)
	})
}

// resolve checks that a schema is plain Avro, and fetches the schemas that it refers to.
func (c *Client) resolve(ctx context.Context, found sr.SubjectSchema) (*Schema, error) {
	id, stored := found.ID, found.Schema
	if stored.Type != sr.TypeAvro {
		return nil, fmt.Errorf("schema %d is %s, and AvroConverter takes only Avro", id, stored.Type)
	}
	if rules := stored.SchemaRuleSet; rules != nil && len(rules.DomainRules) > 0 {
		return nil, fmt.Errorf("schema %d has rules, such as field encryption, which Millrace does not run; use a schema without them", id)
	}
	schema := &Schema{ID: id, Definition: avrodata.Definition{Text: stored.Schema}, stored: found}
	return schema, c.addReferences(ctx, schema, found, map[sr.SchemaReference]bool{})
}

// addReferences puts each schema after those that it uses.
func (c *Client) addReferences(ctx context.Context, schema *Schema, referrer sr.SubjectSchema, seen map[sr.SchemaReference]bool) error {
	for _, reference := range referrer.References {
		reference.Subject = inContextOf(referrer.Subject, reference.Subject)
		if seen[reference] {
			continue
		}
		seen[reference] = true
		if len(seen) > maxReferences {
			return fmt.Errorf("schema %d refers to more than %d others", schema.ID, maxReferences)
		}
		found, err := c.byVersion(ctx, reference.Subject, reference.Version)
		if err == nil {
			err = c.addReferences(ctx, schema, found, seen)
		}
		if err != nil {
			return err
		}
		schema.References = append(schema.References, found.Schema.Schema)
	}
	return nil
}

// inContextOf puts a subject into the same context as other, unless it names its own. The form is :.context:subject.
func inContextOf(other, subject string) string {
	rest, qualified := strings.CutPrefix(other, ":.")
	if !qualified || strings.HasPrefix(subject, ":.") {
		return subject
	}
	name, _, _ := strings.Cut(rest, ":")
	return ":." + name + ":" + subject
}
