package catalog_test

import (
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"sync"
	"testing"

	"github.com/millrace-cdc/millrace/internal/catalog"
)

// serve answers the first request of each connection, and returns the address. hangUp closes the connection then.
func serve(t *testing.T, hangUp bool, answer func() string) string {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	check(t, err)
	var running sync.WaitGroup
	t.Cleanup(func() {
		_ = listener.Close()
		running.Wait()
	})
	running.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			_, _ = conn.Read(make([]byte, 4096))
			_, _ = io.WriteString(conn, answer())
			if !hangUp {
				_, _ = io.Copy(io.Discard, conn)
			}
			_ = conn.Close()
		}
	})
	return listener.Addr().String()
}

func always(reply string) func() string { return func() string { return reply } }

// partitionsReply begins the reply to a connection's first call, if that is get_partition_names.
const partitionsReply = "\x80\x01\x00\x02\x00\x00\x00\x13get_partition_names\x00\x00\x00\x01"

const onePartition = partitionsReply + "\x0f\x00\x00\x0b\x00\x00\x00\x01\x00\x00\x00\x0fdt=1/at=08%3A30\x00"

func TestMetastoreNamesWhatIsWrongWithAServer(t *testing.T) {
	megabyte := "\x00\x10\x00\x00" + strings.Repeat("x", 1<<20)
	for text, reply := range map[string]string{
		"asks for Kerberos or another SASL": "\x04\x00\x00\x00\x13Invalid status -128",
		"asks for TLS":                      "\x15\x03\x03\x00\x02\x02\x50",
		"usually 9083":                      "HTTP/1.1 400 Bad Request\r\n\r\n",
		"closed the connection at once":     "",
		"exceed":                            partitionsReply + "\x0f\x00\x00\x0b\x7f\xff\xff\xff",
		"more than 64 MiB":                  partitionsReply + "\x0f\x00\x00\x0b\x00\x00\x00\x41" + strings.Repeat(megabyte, 0x41),
	} {
		m := catalog.NewMetastore([]string{serve(t, true, always(reply))}, "ods", "uris")
		_, err := m.Partitions(t.Context(), "orders")
		expectError(t, err, true, text)
		m.Close()
	}
}

func TestMetastoreTriesEachAddressAndReconnects(t *testing.T) {
	m := catalog.NewMetastore([]string{serve(t, true, always("")), serve(t, true, always(onePartition))}, "ods", "uris")
	defer m.Close()
	for range 3 {
		partitions, err := m.Partitions(t.Context(), "orders")
		check(t, err)
		if len(partitions) != 1 || strings.Join(partitions[0], " ") != "1 08:30" {
			t.Fatalf("got %q", partitions)
		}
	}
}

func TestMetastoreReportsAnException(t *testing.T) {
	const exception = partitionsReply + "\x0c\x00\x02\x0b\x00\x01\x00\x00\x00\x0cno\n\tat stack\x00\x00"
	m := catalog.NewMetastore([]string{serve(t, false, always(exception))}, "ods", "uris")
	defer m.Close()
	_, err := m.Partitions(t.Context(), "orders")
	expectError(t, err, false, "refuses to list the partitions of orders; its log tells more: no")
	if strings.Contains(err.Error(), "stack") {
		t.Errorf("the error has Java's stack: %v", err)
	}
}

func TestMetastoreCallEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	m := catalog.NewMetastore([]string{serve(t, false, func() string {
		cancel()
		return ""
	})}, "ods", "uris")
	defer m.Close()
	if _, err := m.Partitions(ctx, "orders"); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestParseMetastoreURI(t *testing.T) {
	for uri, want := range map[string]string{
		"thrift://hms:9083": "hms:9083", "thrift://[::1]:9083/": "[::1]:9083",
		"hms:9083": "", "thrift://hms": "", "thrift://:9083": "", "http://hms:9083": "", "thrift://user:secret@hms:9083": "", "thrift://hms:9083/db": "",
	} {
		got, err := catalog.ParseMetastoreURI(uri)
		if got != want || (err == nil) != (want != "") {
			t.Errorf("%s gives %q, %v", uri, got, err)
		}
	}
}
