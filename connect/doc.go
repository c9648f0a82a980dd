// Package connect is Millrace's plugin API. It holds the data model, the way to
// declare settings, and the interfaces between the worker and its connectors,
// transforms and converters. Package connecttest checks a plugin against them.
//
// # Plugins
//
// A plugin is a [SourcePlugin], [SinkPlugin], [TransformPlugin], [PredicatePlugin]
// or [ConverterPlugin] that you pass to millrace.Main. It declares its settings
// once, in [Configurable.Define]. From that declaration the worker validates a
// config, describes the settings, and fills in a new instance before it calls any
// other method.
//
// # Data
//
// A [Record] has a key and a value. Each is a [Value], described by a [Schema] unless
// it is schemaless. A row is a [Struct]: a schema and one value for each field.
//
// Decimals, dates and times are logical types: their values are bytes, integers or
// text, and the schema's name says what they mean. [Schema.Decimal], [Schema.Time]
// and [Schema.Duration] read them as Go values.
//
// Schemas never change, and records of the same shape share one. So work out what
// depends on a schema once, and keep the result in a [PlanCache].
//
// # Memory
//
// Records move in batches. A batch's structs, arrays and maps come from its [Arena],
// and the worker fills that memory with other rows once the batch is done. So none
// of them, and no *Record, may be used after the call that received it has returned.
// To keep one, keep the result of [Value.Clone] or [Record.Clone].
//
// Strings and byte slices are never overwritten, so they may be kept. But each holds
// on to the larger buffer that it is part of, so clone those that you keep for long.
package connect
