package main

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/go-mysql-org/go-mysql/client"
	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/twmb/franz-go/pkg/kgo"
)

// limits measures the two ends alone: reading the rows with no decoding, and the floor, which hands ready-made records
// one by one to a stock producer. Like Millrace's by default, that does not compress.
func (s *suite) limits(ctx context.Context, r *trial, sample []*kgo.Record) (reading, floor measurement, err error) {
	runs := s.opts.runs
	if !r.hasTargets() {
		runs = 1
	}
	var readings, floors []measurement
	for range runs {
		reading, readErr := r.readUndecoded(ctx)
		floor, floorErr := produceReadyMade(ctx, r.topic, sample, min(r.data.rows, s.opts.rows))
		if err := errors.Join(readErr, floorErr); err != nil {
			return reading, floor, err
		}
		readings, floors = append(readings, reading), append(floors, floor)
	}
	return summary(readings), summary(floors), nil
}

func (r *trial) readUndecoded(ctx context.Context) (measurement, error) {
	conn, err := r.data.db.Connect(ctx)
	if err != nil {
		return measurement{}, err
	}
	defer conn.Close()
	if r.snapshot {
		return measureHere(r.data.rows, func() error {
			discard := func([]mysql.FieldValue) error { return nil }
			return conn.ExecuteSelectStreaming("SELECT * FROM "+r.data.table(0), new(mysql.Result), discard, nil)
		})
	}
	if _, err := conn.Execute("SET @source_binlog_checksum='NONE'"); err != nil {
		return measurement{}, err
	}
	return measureHere(r.data.rows, func() error { return drainBinlog(conn, r.data.file, r.data.pos) })
}

func drainBinlog(conn *client.Conn, file string, pos uint32) error {
	const headerSize, stopAtEnd, noReplica = 4, 1, 0
	le := binary.LittleEndian
	request := le.AppendUint32(append(make([]byte, headerSize), mysql.COM_BINLOG_DUMP), pos)
	request = append(le.AppendUint32(le.AppendUint16(request, stopAtEnd), noReplica), file...)
	conn.ResetSequence()
	if err := errors.Join(conn.SetDeadline(time.Now().Add(waitTimeout)), conn.WritePacket(request)); err != nil {
		return err
	}
	for socket := bufio.NewReaderSize(conn.Conn.Conn, 128<<10); ; {
		start, err := socket.Peek(headerSize + 1)
		if err != nil {
			return err
		}
		size := headerSize + int(le.Uint32(start)&(1<<24-1))
		switch start[headerSize] {
		case mysql.EOF_HEADER:
			return nil
		case mysql.ERR_HEADER:
			refusal, _ := socket.Peek(size)
			return fmt.Errorf("MySQL refuses its binlog: %q", refusal)
		}
		if _, err := socket.Discard(size); err != nil {
			return err
		}
	}
}

func produceReadyMade(ctx context.Context, target topic, sample []*kgo.Record, rows int) (measurement, error) {
	producer, err := kgo.NewClient(kgo.SeedBrokers(target.kafkaAddr), kgo.ProducerBatchCompression(kgo.NoCompression()),
		kgo.ProducerLinger(lingerMillis*time.Millisecond), kgo.ProducerBatchMaxBytes(maxRequestBytes),
		kgo.MaxBufferedRecords(2*maxQueueRows))
	if err != nil {
		return measurement{}, err
	}
	defer producer.Close()
	if err := producer.ProduceSync(ctx, &kgo.Record{Topic: target.name}).FirstErr(); err != nil { // connects
		return measurement{}, err
	}
	records := make([]kgo.Record, rows)
	for i := range records {
		model := sample[i%len(sample)]
		records[i] = kgo.Record{Topic: target.name, Key: model.Key, Value: model.Value, Headers: model.Headers}
	}
	runtime.GC() // Collecting what loading left behind is not part of producing.
	return measureHere(rows, func() error { return produceAll(ctx, producer, records) })
}

// produceAll waits for room a batch at a time. The client's own limit waits record by record, which costs CPU and
// would make the worker look better than it is.
func produceAll(ctx context.Context, producer *kgo.Client, records []kgo.Record) error {
	var failure error // Promises run one at a time.
	keepError := func(_ *kgo.Record, err error) {
		if err != nil {
			failure = err
		}
	}
	inFlight := make(chan struct{}, maxQueueRows/maxBatchRows)
	for batch := range slices.Chunk(records, maxBatchRows) {
		inFlight <- struct{}{}
		last := len(batch) - 1
		for i := range last {
			producer.Produce(context.Background(), &batch[i], keepError)
		}
		producer.Produce(context.Background(), &batch[last], func(record *kgo.Record, err error) {
			keepError(record, err)
			<-inFlight
		})
	}
	if err := producer.Flush(ctx); err != nil {
		return err
	}
	return failure
}
