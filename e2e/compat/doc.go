// Package compat runs Debezium on Java Connect and Millrace against one MySQL server, and compares what they write.
//
//	make compat CASE=regex         run both and compare
//	make compat-record CASE=regex  run Debezium alone and store its output in the case's folder
//	make compat-replay CASE=regex  run Millrace alone and compare it with what was stored
//
// Each run leaves both outputs as text, and the workers' logs, in $TMPDIR/millrace-compat/CASE.
//
// # Add a case
//
// Make a folder under testdata, named with a-z, 0-9 and "-". Record it, and commit it with its java.zst.
//
//	case.json   the settings below
//	setup.sql   runs before the connectors start, so their snapshot reads it
//	stream.sql  runs once both read the binlog
//
// The case has a server to itself, with an empty binlog. Create your own database, and USE it. SET GLOBAL is undone
// afterwards. Both files run in one root session, whose clock starts at 1700000000 and gains a second before each
// statement, so NOW() is the same in every run. Avoid RAND, UUID and SYSDATE.
//
// A statement ends at a ";" that ends a line. Between statements, these lines steer the run:
//
//	-- compat: session NAME  go on in another session; the first is "main"
//	-- compat: error         the next statement must fail
//	-- compat: sync          wait until all so far is in Kafka; needed before a statement that fails a task
//	-- compat: await TEXT    wait until the key or value of a record holds TEXT
//	-- compat: stop          sync, and stop the connectors
//	-- compat: resume        resume them, and wait until they read the binlog
//
// A case ends with a row in compat.sentinel, which is added to any include list.
//
// # case.json
//
// Only "about" is required.
//
//	{
//	  "about": "What the case shows.",
//	  "setupOf": "gtids-on", "streamOf": "restart",  // another case's file, in place of a copy
//	  "config": {"decimal.handling.mode": "string"},
//	  "javaConfig": {}, "millraceConfig": {},  // for one side alone
//	  "lossless": true,                        // see below
//	  "server": {"version": "8.0", "flags": ["--default-time-zone=+08:00"], "gtids": false},
//	  "workerTimeZone": "Asia/Shanghai",
//	  "grants": "SELECT, REPLICATION SLAVE",   // in place of those that Debezium documents
//	  "sentinel": "UPDATE compat.sentinel SET id = id + 1",  // if inserts are not captured
//	  "unstablePositions": true,               // event sizes vary from run to run, as when compressed
//	  "generate": {"seed": 1, "tables": 10},   // random SQL and modes in place of the two files
//	  "fails": {"java": "text in its trace"},  // or "millrace", or both; any other failure fails the case
//	  "quick": true,                           // make test replays it
//	  "allow": []
//	}
//
// Addresses and credentials are filled in. The connector's name and topic.prefix are the case's name, and the history
// topic is history.NAME. Every topic must have that name between dots. In a config, null removes a key, and {{kafka}}
// is the broker's address. Other flags or another zone cost another server or worker, so prefer SET GLOBAL.
//
// Where Java's default loses data, both sides get that value written down. In a lossless case Millrace gets no such
// setting, and Java gets the value that loses nothing.
//
// # Allow a difference
//
// An allowance names a row of docs/reference/compatibility.md, and fails the case once it no longer applies. The first form
// pins both values of a field, as the report prints them; leave one out if that side lacks the field. The second sets
// aside records that only one side writes. In a topic or field, "*" matches any text.
//
//	{"id": "ROW", "topic": "*.shop.t", "field": "value.payload.after.c", "java": -1, "millrace": 255}
//	{"id": "ROW", "topic": "*.shop.t", "only": "java", "contains": "\"id\":7", "count": 1}
//
// The history's records of epochs and gaps, which Java skips, are not compared.
// The last committed offset is compared as topic "offset", and the task's last state as the value of topic "task".
package compat
