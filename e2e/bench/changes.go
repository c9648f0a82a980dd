package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
)

// writeMix writes transactions of 50 inserts, 40 updates and 10 deletes, whose values do not repeat.
func (d *dataset) writeMix(ctx context.Context) error {
	const inserts, updates, deletes = 50, 40, 10
	random := rand.New(rand.NewPCG(3, 0))
	var statements []string
	for transaction := range d.rows / (inserts + updates + deletes) {
		first := transaction * inserts
		tuples := make([]string, inserts)
		for i := range tuples {
			tuples[i] = d.tuple(random, first+i)
		}
		earlier := random.IntN(transaction+1) * inserts // The first rows of a transaction are never deleted.
		statements = append(statements, "BEGIN", "INSERT INTO "+d.table(0)+" VALUES "+strings.Join(tuples, ","),
			fmt.Sprintf("UPDATE %s SET quantity = quantity + 1, amount = ROUND(RAND(%d) * 10000, 2), updated_at = updated_at + INTERVAL %d SECOND "+
				"WHERE id BETWEEN %d AND %d", d.table(0), transaction, random.IntN(1e5), earlier, earlier+updates-1),
			fmt.Sprintf("DELETE FROM %s WHERE id BETWEEN %d AND %d", d.table(0), first+inserts-deletes, first+inserts-1), "COMMIT")
	}
	return d.db.Exec(ctx, statements...)
}
