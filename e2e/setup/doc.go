// Package setup tests millrace init and the console's guided set-up, on real servers.
package setup
