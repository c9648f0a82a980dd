//go:build servers && spark

package warehouse_test

import (
	"testing"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
)

var spark = engine{"spark", "spark-sql", servers.SparkSQLCommand, []string{"-f", "script.sql"}, "SET hivevar:%s=%s;\n", "`", "SET spark.sql.session.timeZone=Australia/Adelaide;\n"}

func TestSpark(t *testing.T) {
	t.Run("forms", spark.checkForms)
	t.Run("types", func(t *testing.T) { spark.checkTypes(t, landEveryType(t)) })
	t.Run("values", spark.checkValues)
	t.Run("tables", checkSparkTables)
}

func checkSparkTables(t *testing.T) {
	s := spark.checkFailover(t)
	t.Log("the tables equal MySQL; now the guide, with a new metastore")
	s.run(t, "", "rm", "-r", "metastore_db", "spark-warehouse").expect(t, 0)
	s.followGuide(t, true)
}
