package tabletest

import (
	"cmp"
	"context"
	"path"
	"strings"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/codec/jsoncodec"
	"github.com/millrace-cdc/millrace/internal/table"
)

// Files is a [table.Files] in memory.
type Files struct {
	// Path is the partition in which every record lands.
	Path string
	// Topics is the directory above the tables'. It is ods if empty.
	Topics string
	// Content has the lines of each file, by its key.
	Content map[string][]string
}

func (*Files) Line(r *connect.Record) ([]byte, error) {
	return jsoncodec.NewEncoder(jsoncodec.Options{}).Append(nil, r.ValueSchema, r.Value)
}

func (f *Files) PartitionPath(*connect.Record) (string, error) { return f.Path, nil }
func (*Files) Bucket() table.Bucket                            { return table.Bucket{Name: "warehouse", HadoopScheme: "s3a"} }
func (*Files) Extension() string                               { return ".json" }
func (*Files) Close()                                          {}

func (*Files) KafkaTopic(key string) string {
	topic, _, _ := strings.Cut(path.Base(key), "+")
	return topic
}

func (f *Files) List(_ context.Context, tableName string) (keys []string, _ error) {
	for key := range f.Content {
		if strings.HasPrefix(key, f.Directory(tableName)) {
			keys = append(keys, key)
		}
	}
	return keys, nil
}

func (f *Files) Exist(ctx context.Context, tableName string) (bool, error) {
	keys, err := f.List(ctx, tableName)
	return len(keys) > 0, err
}

func (f *Files) Lines(_ context.Context, key string, visit func(line []byte) error) error {
	for _, line := range f.Content[key] {
		if err := visit([]byte(line)); err != nil {
			return err
		}
	}
	return nil
}

func (f *Files) Directory(tableName string) string {
	return cmp.Or(f.Topics, "ods") + "/" + tableName + "/"
}
