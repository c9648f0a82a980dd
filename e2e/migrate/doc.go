// Package migrate tests millrace compare and millrace move on real servers, and runs the commands of the guide to moving from Java.
package migrate
