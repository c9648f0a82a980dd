package warehouse

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/command/restclient"
	"github.com/millrace-cdc/millrace/internal/java/javafmt"
	"github.com/millrace-cdc/millrace/internal/java/javatime"
)

// A request stays within the source's limit of keys, and the REST API's of bytes.
const maxRepairKeys, maxRepairBytes = 1000, 128 << 10

// repairer has the sources send keys again.
type repairer struct {
	cluster *Cluster
	pending map[*subject]*repair
	// refused counts the keys that cannot be sent, and refusal explains the first.
	refused int
	refusal error
}

type repair struct {
	Table string           `json:"table"`
	Keys  []map[string]any `json:"keys"`
	size  int
}

func newRepairer(c *Cluster) *repairer { return &repairer{cluster: c, pending: map[*subject]*repair{}} }

func (r *repairer) add(ctx context.Context, u *subject, values []string) error {
	if r.pending[u] == nil {
		r.pending[u] = &repair{Table: u.table()}
	}
	batch, key := r.pending[u], map[string]any{}
	for i, c := range u.keys {
		f := u.latestPlan().keys[i]
		value, err := sqlValue(values[i], f, c.encoding, u.source.connector)
		if err != nil {
			r.refused++
			r.refusal = cmp.Or(r.refusal, fmt.Errorf("such as %s %s, since %s %w", u, u.describe(values), c.name, err))
			return nil
		}
		key[f.column.SQLName], batch.size = value, batch.size+len(f.column.SQLName)+len(values[i])
	}
	batch.Keys = append(batch.Keys, key)
	if len(batch.Keys) < maxRepairKeys && batch.size < maxRepairBytes {
		return nil
	}
	return r.send(ctx, u)
}

func (r *repairer) send(ctx context.Context, u *subject) error {
	batch := r.pending[u]
	delete(r.pending, u)
	if len(batch.Keys) == 0 {
		return nil
	}
	if err := r.cluster.api.Call(ctx, http.MethodPost, "/millrace"+restclient.ConnectorPath(u.source.name, "/tasks/0/repair"), batch, nil); err != nil {
		return fmt.Errorf("repairing %s: %w", u, err)
	}
	return nil
}

func (r *repairer) finish(ctx context.Context) error {
	for u := range r.pending {
		if err := r.send(ctx, u); err != nil {
			return err
		}
	}
	return nil
}

var errIrreversible = errors.New("lands in a form that does not tell its value in MySQL")

// sqlValue turns a key's canonical text back into a JSON number or MySQL's text.
func sqlValue(value string, f *field, as encoding, source *connector) (any, error) {
	c := f.column
	_, masked := c.Schema.Parameter("masked")
	_, truncated := c.Schema.Parameter("truncateLength")
	switch {
	case value == nullText && c.NullIsZeroDate:
		return "0000-00-00", nil
	case value == nullText, masked, truncated, as.form == mixed, as.kind == nested, as.kind == double:
		return nil, errIrreversible
	case as.unit > 0:
		return sqlTime(value, as)
	case as.form == base64Decimal:
		unscaled, err := base64.StdEncoding.DecodeString(value)
		return string(javafmt.AppendPlainDecimal(nil, unscaled, as.scale)), err
	case strings.HasSuffix(c.SQLType, "binary"), strings.HasSuffix(c.SQLType, "blob"):
		return sqlBytes(value, source.props)
	case c.SQLType == "bit" && as.kind == text:
		return nil, errIrreversible
	case c.SQLType == "timestamp":
		return sqlInstant(value, source)
	case c.SQLType == "date", c.SQLType == "time", c.SQLType == "datetime":
		return strings.Replace(strings.TrimSuffix(value, "Z"), "T", " ", 1), nil
	case f.kind == text:
		return value, nil
	}
	if c.Unsigned {
		value = unwrap(value)
	}
	if _, isNumber := new(big.Float).SetString(value); !isNumber {
		return nil, errIrreversible
	}
	return json.Number(value), nil
}

const sqlDateTime = "2006-01-02 15:04:05.999999"

// sqlInstant returns a TIMESTAMP in UTC. It lands in UTC too, unless a transform has moved it.
func sqlInstant(value string, source *connector) (any, error) {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05"} {
		if at, err := time.Parse(layout, value); err == nil {
			return at.UTC().Format(sqlDateTime), nil
		}
	}
	for _, step := range source.spec.Chain {
		zone := source.props.Get("transforms." + step.Alias + ".time.zone")
		if local, err := time.Parse(sqlDateTime, value); err == nil && strings.HasSuffix(step.Transform.Class, ".HiveText") {
			shownIn, err := javatime.ParseZone(cmp.Or(zone, "UTC"))
			if err != nil {
				return nil, err
			}
			return local.Add(-time.Duration(shownIn.OffsetAtLocal(local.Unix())) * time.Second).Format(sqlDateTime), nil
		}
	}
	return nil, errIrreversible
}

func sqlTime(value string, as encoding) (any, error) {
	count, err := strconv.ParseInt(value, 10, 64)
	if err != nil {
		return nil, errIrreversible
	}
	if as.unit > time.Second {
		return time.Unix(count*int64(as.unit/time.Second), 0).UTC().Format(time.DateOnly), nil
	}
	perSecond := int64(time.Second / as.unit)
	if as.form == sinceEpoch {
		return time.Unix(count/perSecond, count%perSecond*int64(as.unit)).UTC().Format(sqlDateTime), nil
	}
	span, sign := time.Duration(count)*as.unit, ""
	if span < 0 {
		span, sign = -span, "-"
	}
	return fmt.Sprintf("%s%02d:%s", sign, span/time.Hour, time.Unix(0, int64(span%time.Hour)).UTC().Format("04:05.999999")), nil
}

func sqlBytes(value string, source connect.Props) (any, error) {
	decode := base64.StdEncoding.DecodeString
	switch strings.ToLower(source.Get("binary.handling.mode")) {
	case "hex":
		decode = hex.DecodeString
	case "base64-url-safe":
		decode = base64.URLEncoding.DecodeString
	}
	content, err := decode(value)
	if err != nil {
		return nil, errIrreversible
	}
	return map[string]string{"hex": hex.EncodeToString(content)}, nil
}
