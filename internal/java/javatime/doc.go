// Package javatime reads the date patterns of SimpleDateFormat and Joda-Time, and Java's zone ids.
package javatime
