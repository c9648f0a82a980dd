// Package java holds the tests that compare the packages below it with a running JVM.
package java
