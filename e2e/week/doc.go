// Package week runs a random week on two sharded MySQL servers, with every kind of DDL and gap, and then checks that
// Hive, Spark and DuckDB return MySQL's rows with MySQL's types. Nobody sends a command once the connectors exist.
package week
