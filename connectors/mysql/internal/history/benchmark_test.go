package history_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/ddl"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/history"
	"github.com/millrace-cdc/millrace/connectors/mysql/internal/tabledef"
)

// bytesLog copies nothing as it is read.
type bytesLog struct {
	connect.Log
	records []connect.LogRecord
}

func (l *bytesLog) Append(_ context.Context, records ...connect.LogRecord) error {
	l.records = append(l.records, records...)
	return nil
}

func (l *bytesLog) Read(_ context.Context, _ int64, visit func(connect.LogRecord) error) (next int64, err error) {
	for ; err == nil && next < int64(len(l.records)); next++ {
		err = visit(connect.LogRecord{Offset: next, Value: l.records[next].Value})
	}
	return next, err
}

// BenchmarkRecover reads 20,000 records about 1,000 shards.
func BenchmarkRecover(b *testing.B) {
	const records, shards = 20_000, 1000
	const create = "CREATE TABLE `t%d` (\n  `id` bigint NOT NULL,\n  `user_id` bigint NOT NULL,\n  `quantity` int NOT NULL,\n  `status` smallint NOT NULL,\n" +
		"  `amount` decimal(12,2) NOT NULL,\n  `order_no` varchar(32) NOT NULL,\n  `address` varchar(120) DEFAULT NULL,\n  `created_at` datetime(3) NOT NULL,\n" +
		"  `updated_at` datetime(3) NOT NULL,\n  `attributes` json DEFAULT NULL,\n  PRIMARY KEY (`id`)\n) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4"
	for name, later := range map[string][2]string{
		"recreated": {create, "DROP TABLE IF EXISTS `t%d`"},
		"altered":   {"ALTER TABLE `t%d` DROP COLUMN `note`", "ALTER TABLE `t%d` ADD COLUMN `note` varchar(20)"},
	} {
		b.Run(name, func(b *testing.B) {
			h, cat, binlog := history.New(&bytesLog{}, history.Options{Server: serverName}), tabledef.New("utf8mb4", 0), newBinlog(true)
			for n := range records {
				statement := later[n/shards%2]
				if n < shards {
					statement = create
				}
				e := binlog.write(fmt.Sprintf(statement, n%shards))
				changes, err := ddl.Apply(cat, e.sql, e.session)
				if err != nil || h.Append(b.Context(), e.at, writtenAt, changes...) != nil {
					b.Fatal(err)
				}
			}
			for b.Loop() {
				if found, err := h.Recover(b.Context(), tabledef.New("utf8mb4", 0), binlog.offset()); err != nil || found.Applied != records {
					b.Fatal(found, err)
				}
			}
		})
	}
}
