// Package registry tests AvroConverter against a real schema registry, Apicurio's.
package registry
