package catalog

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"
)

// The limits of Glue's API, in bytes.
const (
	maxGlueName     = 255
	maxGlueType     = 131072
	maxGlueLocation = 2056
)

func checkGlueName(name string) error {
	if name == "" || len(name) > maxGlueName || name != strings.ToLower(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return fmt.Errorf("%w: Glue needs a name of 1 to %d bytes, in lower case and on one line, so rename %q", ErrUnfit, maxGlueName, name)
	}
	return nil
}

// checkGlueTable also refuses what Glue would store, but its engines could not read.
func checkGlueTable(t *Table) error {
	if t.IsView() {
		return fmt.Errorf("%w: each of Glue's engines has its own form of views", ErrUnfit)
	}
	if !strings.HasPrefix(t.Location, "s3://") || len(t.Location) > maxGlueLocation {
		return fmt.Errorf("%w: Glue needs an s3:// location of at most %d bytes, not %q", ErrUnfit, maxGlueLocation, t.Location)
	}
	for _, c := range slices.Concat(t.Columns, t.PartitionKeys) {
		if err := checkGlueName(c.Name); err != nil {
			return err
		}
		if c.Type == "" || len(c.Type) > maxGlueType || c.Type != strings.ToLower(c.Type) {
			return fmt.Errorf("%w: Glue needs a type of 1 to %d bytes in lower case, which the column %q lacks", ErrUnfit, maxGlueType, c.Name)
		}
	}
	return checkGlueName(t.Name)
}

func fromGlue(stored *types.Table) *Table {
	t := &Table{
		Name: aws.ToString(stored.Name), PartitionKeys: fromGlueColumns(stored.PartitionKeys), Parameters: stored.Parameters,
		Query: aws.ToString(stored.ViewExpandedText), stored: stored,
	}
	if sd := stored.StorageDescriptor; sd != nil {
		t.Columns, t.Location = fromGlueColumns(sd.Columns), aws.ToString(sd.Location)
		t.Format = Format{Input: aws.ToString(sd.InputFormat), Output: aws.ToString(sd.OutputFormat)}
		if sd.SerdeInfo != nil {
			t.Format.SerDe = aws.ToString(sd.SerdeInfo.SerializationLibrary)
		}
	}
	return t
}

func fromGlueColumns(stored []types.Column) (columns []Column) {
	for _, c := range stored {
		columns = append(columns, Column{aws.ToString(c.Name), aws.ToString(c.Type)})
	}
	return columns
}

// toGlue takes from base what t does not describe.
func toGlue(t *Table, base *types.Table) *types.TableInput {
	parameters := map[string]string{"EXTERNAL": "TRUE"}
	maps.Copy(parameters, t.Parameters)
	return &types.TableInput{
		Name: &t.Name, TableType: new(externalTable), Parameters: parameters,
		StorageDescriptor: glueStorage(t, base.StorageDescriptor), PartitionKeys: glueColumns(t.PartitionKeys, base.PartitionKeys),
		Owner: base.Owner, Description: base.Description, Retention: base.Retention,
	}
}

func glueStorage(t *Table, base *types.StorageDescriptor) *types.StorageDescriptor {
	sd := types.StorageDescriptor{NumberOfBuckets: -1}
	if base != nil {
		sd = *base
	}
	serde := types.SerDeInfo{Parameters: map[string]string{}}
	if sd.SerdeInfo != nil {
		serde = *sd.SerdeInfo
	}
	serde.SerializationLibrary = &t.Format.SerDe
	sd.Columns = glueColumns(t.Columns, sd.Columns)
	sd.Location, sd.InputFormat, sd.OutputFormat, sd.SerdeInfo = &t.Location, &t.Format.Input, &t.Format.Output, &serde
	return &sd
}

// glueColumns keeps the comments and parameters that columns of the same names have in base.
func glueColumns(columns []Column, base []types.Column) []types.Column {
	byName := map[string]types.Column{}
	for _, c := range base {
		byName[aws.ToString(c.Name)] = c
	}
	out := make([]types.Column, len(columns))
	for i, c := range columns {
		out[i] = byName[c.Name]
		out[i].Name, out[i].Type = &c.Name, &c.Type
	}
	return out
}
