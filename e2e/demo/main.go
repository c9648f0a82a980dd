// Command demo captures a real MySQL server with `millrace dev` and the connectors in examples/, queries what lands
// in DuckDB, and fails if the answer is not MySQL's. Run it with `make demo`.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/millrace-cdc/millrace/internal/testkit/servers"
	"github.com/millrace-cdc/millrace/internal/testkit/shop"
)

// These match the files in examples/.
const (
	bucket      = "warehouse"
	topicPrefix = "mysql"
)

const timeout = time.Minute

type demo struct {
	binary, examples string
	duration         time.Duration

	dev        *servers.Dev
	shop       *shop.Shop
	connectors []string
}

func main() {
	var d demo
	flag.StringVar(&d.binary, "millrace", "bin/millrace", "the millrace program")
	flag.StringVar(&d.examples, "examples", "examples", "the folder with the connectors")
	flag.DurationVar(&d.duration, "duration", 30*time.Second, "how long to change rows")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := d.run(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "The demo failed:", err)
		os.Exit(1)
	}
	fmt.Println("Stopped the servers and removed their data.")
}

func (d *demo) run(ctx context.Context) (err error) {
	heading("Starting MySQL and `millrace dev`")
	db, err := servers.StartMySQL(ctx, servers.MySQLOptions{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	d.dev, err = servers.StartDev(ctx, d.binary, bucket)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, d.dev.Close()) }()
	fmt.Printf("MySQL  %s\nKafka  %s\nS3     %s\nREST   %s\n", db.Addr(), d.dev.KafkaAddr, d.dev.S3URL, d.dev.URL)

	heading("Loading shop.orders_0, shop.orders_1, shop.orders_2 and shop.users")
	d.shop, err = shop.Create(ctx, db, topicPrefix, 3, 3, 1)
	if err != nil {
		return err
	}
	defer d.shop.Close()
	fmt.Println(len(d.shop.Journal), "rows")

	for _, step := range []func(context.Context) error{d.createConnectors, d.changeRows, d.showResult, d.queryLatestRows} {
		err := step(ctx)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err != nil {
			return fmt.Errorf("%w\n%s", err, d.dev.LogTail())
		}
	}
	return d.dev.Terminate()
}

func (d *demo) createConnectors(ctx context.Context) error {
	heading("Creating the connectors")
	if err := d.post(ctx, "mysql-source.json"); err != nil {
		return err
	}
	// Changes that come before the snapshot would be folded into it, and could not be counted one by one.
	if err := d.await(ctx, func() error {
		records, err := servers.ReadTopic(ctx, d.dev.KafkaAddr, topicPrefix+".shop.users")
		if err == nil && len(records) == 0 {
			return errors.New("the snapshot has not reached Kafka")
		}
		return err
	}); err != nil {
		return err
	}
	return d.post(ctx, "s3-sink.json")
}

func (d *demo) post(ctx context.Context, file string) error {
	path := filepath.Join(d.examples, file)
	connector, err := shop.LoadConnector(path, shop.Addresses{MySQL: d.shop.DB, Kafka: d.dev.KafkaAddr, S3URL: d.dev.S3URL})
	if err != nil {
		return err
	}
	fmt.Printf("POST %s/connectors < %s\n", d.dev.URL, path)
	d.connectors = append(d.connectors, connector.Name)
	return d.dev.Call(ctx, http.MethodPost, "/connectors", connector, nil)
}

// await polls for a condition, but gives up at once if a task fails.
func (d *demo) await(ctx context.Context, condition func() error) error {
	var failure error
	err := servers.Poll(ctx, timeout, func() error {
		for _, name := range d.connectors {
			status, _ := d.dev.Status(ctx, name) // A new connector has none for a moment.
			failure = status.Failure()
			if failure != nil {
				failure = fmt.Errorf("%s: %w", name, failure)
				return nil //nolint:nilerr // It ends the polling, and is returned below.
			}
		}
		return condition()
	})
	return errors.Join(err, failure)
}

func (d *demo) changeRows(ctx context.Context) error {
	heading(fmt.Sprintf("Inserting, updating and deleting rows for %s, and changing the columns of orders_0", d.duration))
	const rounds, transactions = shop.ColumnChanges + 1, 12
	for round := range rounds {
		before := len(d.shop.Journal)
		if round > 0 {
			statement, err := d.shop.AlterNext()
			if err != nil {
				return err
			}
			fmt.Println(statement)
		}
		for range transactions {
			if err := d.shop.Transact(); err != nil {
				return err
			}
			select {
			case <-ctx.Done():
				return ctx.Err()
			case <-time.After(d.duration / (rounds * transactions)):
			}
		}
		fmt.Printf("  %d row changes\n", len(d.shop.Journal)-before)
	}
	return nil
}
