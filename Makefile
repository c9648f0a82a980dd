VERSION ?= $(shell git describe --tags --dirty 2>/dev/null || echo dev)
COMMIT ?= $(shell git rev-parse --short HEAD 2>/dev/null || echo unknown)

BUILDINFO := github.com/millrace-cdc/millrace/internal/buildinfo
LDFLAGS := -s -w -X $(BUILDINFO).linkedVersion=$(VERSION) -X $(BUILDINFO).linkedCommit=$(COMMIT)

# One setting for all but make test, so that the build, the linters and the tools share compiled packages.
export CGO_ENABLED = 0

# Property tests draw the same cases on every run. RAPID_SEED=0 draws new ones.
export RAPID_SEED ?= 1

.PHONY: build console console-test dist test test-long chaos soak lint vet golangci-lint servers compat compat-cluster compat-iceberg compat-migrate compat-plugins reference compat-record compat-replay mysql-record ddl-corpus demo spark hive iceberg week deploy bench bench-all bench-failover bench-repair clean

# The suites start servers and measure, so they must not overlap.
.NOTPARALLEL:

## build: compile the static binary bin/millrace
build:
	go build -ldflags "$(LDFLAGS)" -o bin/millrace ./cmd/millrace

## console: check and bundle the console's page, after a change to rest/console/web or internal/consoleapi; needs Node.js 20
console:
	go test -count 1 ./rest/console -run TestThePageHasTheTypesOfTheAPI -update
	cd rest/console/web && npm ci && npm run build

## console-test: run the console in a browser; CASE=regex chooses cases, and SCREENSHOTS=DIR takes pictures
console-test:
	go test -tags servers,long -count 1 -v -timeout 30m ./e2e/console -run '/$(value CASE)' -screenshots '$(abspath $(SCREENSHOTS))'

## dist: write an archive for each of PLATFORMS, and their checksums, into DIST
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
DIST ?= dist
dist:
	set -e; for platform in $(PLATFORMS); do \
		os=$${platform%/*}; arch=$${platform#*/}; name=millrace-$(VERSION)-$$os-$$arch; \
		GOOS=$$os GOARCH=$$arch go build -trimpath -ldflags "$(LDFLAGS)" -o "$(DIST)/$$name/millrace" ./cmd/millrace; \
		cp -R README.md CHANGELOG.md docs examples charts "$(DIST)/$$name"; \
		tar -C "$(DIST)" -czf "$(DIST)/$$name.tar.gz" $$name; \
		rm -r "$(DIST)/$$name"; \
	done
	cd "$(DIST)" && shasum -a 256 millrace-$(VERSION)-*.tar.gz > millrace-$(VERSION).sha256

## test: install what is missing, lint, and run every test on real servers with the race detector
# The installer and the linters get the tests' flags, so that a new machine compiles each package once.
# golangci-lint runs in the time that the tests spend waiting. Without GORACE, each program would sleep a second at its end.
test: export CGO_ENABLED = 1
test: export GORACE = atexit_sleep_ms=0
test: export GOFLAGS += -race -gcflags=all=-dwarf=false -ldflags=-w
test: servers vet
	nice -n 19 $(MAKE) golangci-lint CGO_ENABLED=1 & linter=$$!; \
	go test -vet off -tags servers -count 1 -timeout 15m ./...; tests=$$?; \
	wait $$linter && exit $$tests

## test-long: run the slow suites too: kills under load, large clusters and corpora
test-long: servers
	go test -tags servers,long -count 1 -p 1 -timeout 90m ./...

## chaos: run the pipeline through 300 overlapping faults; CHAOSFLAGS="-seed N -seeds 1" repeats one seed
chaos: servers
	go test -tags servers,long -count 1 -v -timeout 120m ./e2e/chaos -seeds 6 -faults 50 -longest 8s $(CHAOSFLAGS)

## soak: watch memory and goroutines through half an hour of faults
soak: servers
	go test -tags servers,long,soak -count 1 -v -timeout 60m ./e2e/chaos -run TestSoak

## lint: check formatting, and run go vet and golangci-lint
lint: vet golangci-lint

vet:
	@unformatted=$$(gofmt -l .) && test -z "$$unformatted" || { echo "Run gofmt -w on:" $$unformatted; exit 1; }
	go vet -tags servers,long,soak,bench,compat,corpus,record,spark,hive,iceberg,deploy ./...

golangci-lint:
	linter=$$(go run ./internal/testkit/install golangci-lint) && "$$linter" run

## servers: install the programs that the tests run
servers:
	go run ./internal/testkit/install kafka debezium mysql minio kcat

## compat: compare Millrace with Debezium on Java Connect; CASE=regex chooses cases and leaves out the handover
compat: $(if $(value CASE),,compat-plugins compat-cluster compat-iceberg compat-migrate)
	go test -tags compat -count 1 -v -timeout 60m ./e2e/compat $(if $(value CASE),-run TestDebezium -cases '$(value CASE)')

## compat-cluster: hold the REST API, takeover and mixed groups against Java's worker; RECORD=1 stores its REST answers
compat-cluster:
	go test -tags compat -count 1 -v -timeout 30m ./e2e/cluster $(if $(RECORD),-run TestJavaREST -record)

## compat-iceberg: compare the Iceberg sink with Java's, and take over from it
compat-iceberg:
	go test -tags compat -count 1 -v -timeout 30m ./e2e/appending

## compat-migrate: take a Java cluster through the migration guide's check, compare and move, and back
compat-migrate:
	go test -tags compat -count 1 -v -timeout 30m ./e2e/migrate

## compat-plugins: compare transforms and converters with Java's classes, Canal and Confluent's Python client; RECORD=1 stores the answers
compat-plugins:
	go test -tags compat -count 1 -p 1 -timeout 30m ./transforms ./transforms/internal/millracesmt ./converters ./internal/java ./internal/runtime/spelling $(if $(RECORD),-record)

## reference: write docs/reference/settings from the settings in the code
reference:
	go test -count 1 ./e2e/reference -update

## compat-record: store Debezium's output for the cases that match CASE=regex
compat-record:
	go test -tags compat -count 1 -v -timeout 60m ./e2e/compat -run TestDebezium -record -cases '$(value CASE)'

## compat-replay: compare Millrace with the stored output of the cases that match CASE=regex
compat-replay:
	go test -tags servers -count 1 -v -timeout 60m ./e2e/compat -run TestReplay -cases '$(or $(value CASE),.)'

## mysql-record: record real servers for the MySQL source's replay tests, and replay them; CASE=regex chooses tests
mysql-record:
	set -e; packages=$$(find ./connectors/mysql -name 'replay*_test.go' -exec dirname {} \; | sort -u); \
	go test -tags record -count 1 -p 1 -timeout 30m $$packages -run '$(or $(value CASE),.)'; \
	go test -count 1 $$packages -run '$(or $(value CASE),.)'

## ddl-corpus: check the DDL parser on real servers with the statements in CORPUS=file; RELEASES="8.4 mariadb" chooses them
ddl-corpus:
	$(if $(CORPUS),,$(error Set CORPUS to a file with one {"sql": "..."} on each line))
	go test -tags corpus -count 1 -v -timeout 60m ./connectors/mysql/internal/ddl -run TestCorpus \
		-corpus '$(abspath $(CORPUS))' $(if $(RELEASES),-releases '$(RELEASES)')

## demo: capture a real MySQL into the embedded broker and store, and check the result
demo: build
	go run ./e2e/demo -millrace bin/millrace -examples examples

## spark: run the SQL of millrace hive in Spark, with Hive's metastore and JsonSerDe; downloads 460 MB once
spark: servers
	go test -tags servers,spark -count 1 -v -timeout 60m ./e2e/warehouse -run TestSpark

## hive: run the SQL of millrace hive, and read the sink's Parquet, in Hive 3 and 4; keep their metastores and a stand-in for Glue; downloads 700 MB once
hive: servers
	go test -tags servers,hive -count 1 -p 1 -v -timeout 60m ./connectors/s3/internal/format ./internal/catalog ./e2e/warehouse -run 'TestHive|TestGlue|TestParquetAvro'

## iceberg: run the Iceberg sink and its catalogs against real catalogs, Spark, DuckDB and PyIceberg; downloads 1 GB once
iceberg: servers
	go test -tags servers,iceberg -count 1 -p 1 -v -timeout 60m $$(grep -rlE '^//go:build.*iceberg' --include '*_test.go' . | xargs -n 1 dirname | sort -u)

## week: run a random week of DDL, gaps and faults, and query its files and mirrors in Hive 3 and 4, Spark, DuckDB and PyIceberg; SEED=N chooses another, CASE=Mirrored leaves Hive's engines out
week: servers
	go test -tags servers,hive,iceberg -count 1 -v -timeout 60m ./e2e/week -run '$(or $(value CASE),.)' -seed $(or $(SEED),1)

## deploy: run the Helm chart, the image, the alert rules and the README's install commands; needs Linux and root
deploy: servers
	go test -tags servers,deploy -count 1 -v -timeout 30m ./e2e/operate

## bench: measure binlog to Kafka; BENCHFLAGS=-h lists the options
bench: build
	go run ./e2e/bench -millrace bin/millrace -profiles bin/profiles $(BENCHFLAGS)

## bench-all: measure all that docs/performance.md states but failover, beside Java's worker
bench-all: build
	go run ./e2e/bench -millrace bin/millrace -profiles bin/profiles -only all -java -rows 300000 $(BENCHFLAGS)

## bench-failover: measure how soon rows flow again after a worker ends, beside Java's worker
bench-failover:
	go test -tags bench -run '^$$' -bench Failover -benchtime 1x -timeout 30m ./e2e/cluster

## bench-repair: measure verify --repair of 500,000 keys beside a snapshot of them
bench-repair:
	go test -tags servers,bench -run '^$$' -bench Repair -benchtime 1x -timeout 30m ./e2e/warehouse

## clean: remove what build, dist and bench wrote
clean:
	rm -rf bin dist
