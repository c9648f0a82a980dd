package connect_test

import (
	"fmt"
	"log"
	"math/big"
	"time"

	"github.com/millrace-cdc/millrace/connect"
)

type webhookConfig struct {
	url, method string
	timeout     time.Duration
}

func (c *webhookConfig) Define(d *connect.ConfigDef) {
	d.String(&c.url, "url", "Where to send records.").Required()
	connect.Enum(d, &c.method, "method", "The HTTP method.", "POST", "PUT").Default("POST")
	d.Millis(&c.timeout, "timeout.ms", "How long one request may take.").Default("30000").Min(1)
}

// The worker calls Parse for a plugin. It fills in the fields, or names every bad setting.
func ExampleConfigDef() {
	var config webhookConfig
	err := connect.Parse(&config, connect.Props{"url": "http://localhost/hook", "method": "put"})
	fmt.Println(config.url, config.method, config.timeout, err)

	fmt.Println(connect.Parse(&webhookConfig{}, connect.Props{"timeout.ms": "0"}))
	// Output:
	// http://localhost/hook PUT 30s <nil>
	// url: a value is required. Where to send records.
	// timeout.ms: invalid value "0": must be at least 1
}

var userSchema = &connect.Schema{Type: connect.TypeStruct, Name: "com.example.User", Fields: []connect.Field{
	{Name: "id", Schema: &connect.Schema{Type: connect.TypeInt64}},
	{Name: "email", Schema: &connect.Schema{Type: connect.TypeString, Optional: true}},
}}

// A struct has one value for each field of its schema, in the same order.
func ExampleStruct() {
	var arena connect.Arena // In a plugin, the batch or the worker provides the arena.
	user := arena.Struct(userSchema)
	user.Values[0] = connect.Int64(7)

	for i, field := range user.Schema.Fields {
		fmt.Println(field.Name, field.Schema.Type, user.Values[i].IsNull())
	}
	fmt.Println(user.Get("id").Int())
	// Output:
	// id INT64 false
	// email STRING true
	// 7
}

// A struct that is kept past the end of its batch shows another row. A clone does not.
func ExampleValue_Clone() {
	var arena connect.Arena
	first := arena.Struct(userSchema)
	first.Values[0] = connect.Int64(1)
	clone := first.Value().Clone().Struct()

	arena.Reset() // The worker does this after each batch.
	arena.Struct(userSchema).Values[0] = connect.Int64(2)

	fmt.Println(first.Get("id").Int(), clone.Get("id").Int())
	// Output: 2 1
}

func ExampleSchema_Decimal() {
	schema := connect.DecimalSchema(2)
	price, err := schema.DecimalValue(big.NewRat(1999, 100))
	if err != nil {
		log.Fatal(err)
	}
	number, err := schema.Decimal(price)
	if err != nil {
		log.Fatal(err)
	}
	scale, _ := schema.DecimalScale()
	fmt.Printf("%s is stored as %x\n", number.FloatString(scale), price.Bytes())

	_, err = schema.DecimalValue(big.NewRat(1, 3))
	fmt.Println(err)
	// Output:
	// 19.99 is stored as 07cf
	// the number has more digits than a decimal of scale 2 holds; round it, or use a larger scale
}

// The schema says which unit a number is in, so the same code reads every kind of timestamp.
func ExampleSchema_Time() {
	datetime := &connect.Schema{Type: connect.TypeInt64, Name: connect.DebeziumMicroTimestamp}
	t, err := datetime.Time(connect.Int64(1709214300500000))
	fmt.Println(t, err)

	millis := &connect.Schema{Type: connect.TypeInt64, Name: connect.LogicalTimestamp}
	fmt.Println(millis.TimeValue(t))

	date := &connect.Schema{Type: connect.TypeInt32, Name: connect.LogicalDate}
	fmt.Println(date.TimeValue(t.Truncate(24 * time.Hour)))
	// Output:
	// 2024-02-29 13:45:00.5 +0000 UTC <nil>
	// INT64(1709214300500) <nil>
	// INT32(19782) <nil>
}

// MySQL's TIME is a duration, which may be negative or longer than a day.
func ExampleSchema_Duration() {
	schema := &connect.Schema{Type: connect.TypeInt64, Name: connect.DebeziumMicroTime}
	fmt.Println(schema.Duration(connect.Int64(-90_000_000_000)))
	// Output: -25h0m0s <nil>
}
