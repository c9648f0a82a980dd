// Package setup plans a new pipeline, for millrace init and for the console. It asks each MySQL source's plugin to survey its
// server, and from the surveys makes findings, statements that mend them, and connector configs.
package setup

// SecretPrefix begins the name of each variable that the configs' placeholders name.
const SecretPrefix = "MILLRACE_SECRET_"
