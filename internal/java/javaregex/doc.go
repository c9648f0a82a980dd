// Package javaregex reads regular expressions and replacements in Java's syntax, as users' configs hold them.
package javaregex
