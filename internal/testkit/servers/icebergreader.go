package servers

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"strconv"
)

// The programs that read Iceberg tables.
const (
	SparkReader     = "spark"
	DuckDBReader    = "duckdb"
	PyIcebergReader = "pyiceberg"
)

const (
	// icebergSparkVersion is the latest Spark for which Iceberg has a runtime.
	icebergSparkVersion  = "4.1.4"
	icebergDuckDBVersion = "1.5.5"
	pyIcebergVersion     = "0.12.0"
)

//go:embed testdata/iceberg_reader.py
var icebergReaderSource string

// IcebergReader is a session of Spark, DuckDB or PyIceberg with one catalog. Each query sees the latest commit.
type IcebergReader struct {
	*Process
	rest REST
}

// Answer is what a query returns.
type Answer struct {
	// Types are the reader's own names for the types of the columns, in lower case.
	Columns, Types []string
	// Rows hold texts that are the same in every reader: NULL, true, 12, 1.50 for a decimal, 1.5 for a float (widened to
	// 64 bits), lower-case hex for bytes, 2024-01-31, 23:59:59.000000, those two joined by a space for a timestamp (in UTC),
	// and JSON for a list, map or struct.
	Rows [][]string
}

// StartIcebergReader starts a reader of the catalog that has the given properties, as Java names them. Their type is
// rest, or for Spark and PyIceberg also hive, or for PyIceberg also glue.
func StartIcebergReader(ctx context.Context, reader string, catalog map[string]string) (*IcebergReader, error) {
	python, jars, err := IcebergReaderPrograms(ctx, reader)
	if err != nil {
		return nil, err
	}
	properties, err := json.Marshal(catalog)
	if err != nil {
		return nil, err
	}
	ports, err := FreePorts(ctx, 1)
	if err != nil {
		return nil, err
	}
	r := &IcebergReader{rest: REST{URL: "http://" + address(ports[0])}}
	r.Process, err = launch(ctx, reader, func(p *Process) error {
		p.command = []string{python, "iceberg_reader.py", reader, strconv.Itoa(ports[0]), string(properties), jars}
		p.env = []string{"SPARK_LOCAL_IP=" + loopback, "PYSPARK_PYTHON=" + python, "PYICEBERG_HOME=" + p.Dir}
		p.ready = r.rest.healthy
		return writeFile(filepath.Join(p.Dir, "iceberg_reader.py"), icebergReaderSource)
	})
	if err != nil {
		return nil, err
	}
	return r, nil
}

// Query runs one statement, in which a table is NAMESPACE.TABLE. PyIceberg has no SQL, and takes only
// SELECT * FROM NAMESPACE.TABLE. Spark calls a procedure as system.NAME.
func (r *IcebergReader) Query(ctx context.Context, sql string) (result Answer, _ error) {
	// REST's client would not wait long enough for Spark.
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, r.rest.URL, bytes.NewBufferString(sql))
	if err != nil {
		return result, err
	}
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return result, err
	}
	defer reply.Body.Close()
	var answer struct {
		Result Answer
		Error  string
	}
	err = json.NewDecoder(reply.Body).Decode(&answer)
	if answer.Error != "" {
		err = fmt.Errorf("%s: %s: %.3000s", r.name, sql, answer.Error)
	}
	return answer.Result, err
}

// IcebergReaderPrograms installs a reader. Only Spark has jars.
func IcebergReaderPrograms(ctx context.Context, reader string) (python, jars string, err error) {
	if reader == SparkReader {
		python, err = pythonWith(ctx, "pyspark-"+icebergSparkVersion, "pyspark=="+icebergSparkVersion)
		if err != nil {
			return "", "", err
		}
		jars, err = mavenBundle(ctx, "iceberg-spark-"+icebergVersion, []string{icebergArtifact("spark-runtime-4.1_2.13"), icebergArtifact("aws-bundle"), "-*:*"})
		return python, jars, err
	}
	requirements := []string{"pyiceberg[pyarrow,hive,glue]==" + pyIcebergVersion, "pytz", "duckdb==" + icebergDuckDBVersion}
	// Only PyPI has a package of the extension for Iceberg, made by a third party. DuckDB checks its own makers'
	// signature on each file before it loads it.
	for _, extension := range []string{"iceberg", "avro", "httpfs"} {
		requirements = append(requirements, "duckdb-extension-"+extension+"=="+icebergDuckDBVersion)
	}
	python, err = pythonWith(ctx, "iceberg-readers-"+fingerprint(requirements...), requirements...)
	return python, "", err
}
