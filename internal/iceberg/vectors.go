package iceberg

import (
	"bytes"
	"context"
	"fmt"
	"strconv"

	iceberggo "github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/puffin"
	"github.com/apache/iceberg-go/table/dv"
)

// Vector has the positions of all the deleted rows of a data file.
type Vector struct {
	DataFile  iceberggo.DataFile
	Positions *dv.RoaringPositionBitmap
}

// WriteVectors writes deletion vectors to one new file, and returns their descriptions for Change.Add.
func (t *Table) WriteVectors(ctx context.Context, vectors []Vector) ([]iceberggo.DataFile, error) {
	if len(vectors) == 0 {
		return nil, nil
	}
	content, blobs, err := encodeVectors(vectors)
	if err != nil {
		return nil, err
	}
	location := t.NewDataLocation("", "puffin")
	files := make([]iceberggo.DataFile, len(vectors))
	for i, vector := range vectors {
		spec, err := t.Metadata().SpecByID(int(vector.DataFile.SpecID()))
		if err != nil {
			return nil, err
		}
		file, err := iceberggo.NewDataFileBuilder(spec, iceberggo.EntryContentPosDeletes, location, iceberggo.PuffinFile,
			vector.DataFile.Partition(), nil, nil, vector.Positions.Cardinality(), int64(len(content)))
		if err != nil {
			return nil, err
		}
		files[i] = file.ReferencedDataFile(vector.DataFile.FilePath()).ContentOffset(blobs[i].Offset).ContentSizeInBytes(blobs[i].Length).Build()
	}
	return files, WriteBytes(ctx, t.IO(), location, content)
}

func encodeVectors(vectors []Vector) ([]byte, []puffin.BlobMetadata, error) {
	var content bytes.Buffer
	writer, err := puffin.NewWriter(&content)
	if err != nil {
		return nil, nil, err
	}
	blobs := make([]puffin.BlobMetadata, len(vectors))
	for i, vector := range vectors {
		bitmap, err := dv.SerializeDV(vector.Positions)
		if err != nil {
			return nil, nil, err
		}
		blobs[i], err = writer.AddBlob(puffin.BlobMetadataInput{
			Type: puffin.BlobTypeDeletionVector, SnapshotID: -1, SequenceNumber: -1, Fields: []int32{},
			Properties: map[string]string{
				"referenced-data-file": vector.DataFile.FilePath(),
				"cardinality":          strconv.FormatInt(vector.Positions.Cardinality(), 10),
			},
		}, bitmap)
		if err != nil {
			return nil, nil, err
		}
	}
	err = writer.Finish()
	return content.Bytes(), blobs, err
}

// ReadVector returns the positions of one of a LiveFile's Deletes for which IsVector is true.
func ReadVector(ctx context.Context, store FileIO, file iceberggo.DataFile) (*dv.RoaringPositionBitmap, error) {
	offset, length := file.ContentOffset(), file.ContentSizeInBytes()
	if offset == nil || length == nil {
		return nil, fmt.Errorf("the manifest does not say where in %s a deletion vector is", file.FilePath())
	}
	content, err := store.Read(ctx, file.FilePath(), *offset, *length)
	if err != nil {
		return nil, err
	}
	positions, err := dv.DeserializeDV(content, file.Count())
	if err != nil {
		return nil, fmt.Errorf("cannot read a deletion vector in %s: %w", file.FilePath(), err)
	}
	return positions, nil
}
