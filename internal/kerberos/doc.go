// Package kerberos logs in to services with Kerberos, through SASL's GSSAPI mechanism.
//
// All clients of a process that have the same [Credentials] share their tickets. krb5.conf, the keytab and the ticket
// cache are read whenever a ticket is needed, so changes to them need no restart.
//
// An error is retriable ([connect.IsRetriable]) if it can end without a change to the settings: a KDC that is down,
// an expired ticket cache, or a wrong clock. No error holds a key or a ticket.
package kerberos
