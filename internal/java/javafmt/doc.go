// Package javafmt gives number text, hash codes and map order the values that they have in Java,
// since the records that Millrace writes must equal Java's.
package javafmt
