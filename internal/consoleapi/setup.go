package consoleapi

// The routes of the guided set-up of a pipeline. Both change nothing, but are closed to read-only users.
const (
	// SetupClusterPath answers GET with a [SetupCluster].
	SetupClusterPath = "/millrace/api/setup/cluster"
	// SetupPlanPath answers the POST of a [SetupRequest] with a [SetupPlan]. It logs in to each server, and takes up to a minute.
	// What is wrong with the request or the servers is in the plan's findings. The status is 429 while another plan is being made.
	SetupPlanPath = "/millrace/api/setup/plan"
)

// SetupCluster is what a new pipeline needs to know of the cluster.
type SetupCluster struct {
	// Kafka has the brokers and the security settings of the workers' Kafka clients. A placeholder stands for each secret.
	Kafka map[string]string `json:"kafka"`
	// Dev is present only under millrace dev.
	Dev *DevServers `json:"dev,omitempty"`
}

// DevServers are the servers that millrace dev runs.
type DevServers struct {
	Broker  string   `json:"broker"`
	Store   string   `json:"store"`
	Catalog string   `json:"catalog"`
	Buckets []string `json:"buckets"`
	// BucketsFolder has a folder for each bucket.
	BucketsFolder string `json:"buckets_folder"`
}

// SetupRequest describes a pipeline from MySQL servers to one destination. Under millrace dev, only Name and Servers are needed.
type SetupRequest struct {
	// Name begins the names of the connectors and their topics. It has letters, digits, hyphens and underscores.
	Name    string        `json:"name"`
	Servers []SetupServer `json:"servers"`
	// TLSMode is a value of database.ssl.mode, and TLSAuthority the path of a file of trusted certificates on the workers.
	TLSMode      string `json:"tls_mode,omitempty"`
	TLSAuthority string `json:"tls_authority,omitempty"`

	// In these four lists, * stands for any text. Databases are those to capture; the default is all that the account can read.
	Databases []string `json:"databases,omitempty"`
	// Exclude lists tables to leave out, as DATABASE.TABLE.
	Exclude []string `json:"exclude,omitempty"`
	// Merge and Separate overrule the plan's decisions about shards. They take the values that its findings suggest.
	Merge    []string `json:"merge,omitempty"`
	Separate []string `json:"separate,omitempty"`

	// Bucket is s3://BUCKET/DIRECTORY or oss://BUCKET/DIRECTORY, for files. The directory's default is Name.
	Bucket string `json:"bucket,omitempty"`
	// Catalog is empty, thrift://HOST:PORT or glue. It goes with Bucket.
	Catalog string `json:"catalog,omitempty"`
	// Iceberg is a REST catalog's URL, thrift://HOST:PORT or glue, for a mirror. It is given in place of Bucket.
	Iceberg string `json:"iceberg,omitempty"`
	// Warehouse is a location such as s3://BUCKET/lake, or a name that a REST catalog knows. It goes with Iceberg.
	Warehouse string `json:"warehouse,omitempty"`
	// Login is how to log in to a REST catalog: none (the default), token, oauth2 or sigv4.
	Login string `json:"login,omitempty"`
	// Endpoint is the address of OSS, or the URL of a store other than Amazon S3.
	Endpoint string `json:"endpoint,omitempty"`
	Region   string `json:"region,omitempty"`
	// Namespace is the catalog's database for the tables. The default is Name.
	Namespace string `json:"namespace,omitempty"`
	// TimeZone is that of a bucket's directories and views. The default is the servers'.
	TimeZone string `json:"time_zone,omitempty"`

	// SourceSettings and SinkSettings add to the plan's settings, or replace them. An empty value removes one.
	SourceSettings map[string]string `json:"source_settings,omitempty"`
	SinkSettings   map[string]string `json:"sink_settings,omitempty"`

	// Earlier has the configs that the pipeline has so far, by connector. Only millrace init gives them.
	Earlier map[string]map[string]string `json:"-"`
}

// SetupServer is one MySQL server.
type SetupServer struct {
	// Address is HOST or HOST:PORT.
	Address  string `json:"address"`
	User     string `json:"user"`
	Password string `json:"password,omitempty"`
	// OwnSecret gives the password a placeholder of its own, even if another server has the same password.
	OwnSecret bool `json:"own_secret,omitempty"`
	// Name tells this server from the pipeline's others. The default is made from the address, or is mysql for an only server.
	Name string `json:"name,omitempty"`
}

// SetupPlan is what was found, and the connectors to create.
type SetupPlan struct {
	// Findings are ordered by severity.
	Findings []SetupFinding `json:"findings"`
	// Servers are those that answered.
	Servers []SetupServerFacts `json:"servers"`
	// Tables are up to [MaxTables] of the warehouse's tables, merged ones first. TableCount counts them all.
	Tables     []SetupTable `json:"tables"`
	TableCount int          `json:"table_count"`
	// Connectors is empty if a finding is [SetupMissing] or [SetupProblem]. The sources come first, and the sink is last.
	Connectors []SetupConnector `json:"connectors"`
	// Secrets lists the placeholders in the connectors' settings.
	Secrets []SetupSecret `json:"secrets"`
}

// SetupSeverity says whether a finding keeps the pipeline from being created.
type SetupSeverity string

// The severities, worst first.
const (
	// SetupMissing is an input that could not be found out.
	SetupMissing SetupSeverity = "missing"
	// SetupProblem must be mended.
	SetupProblem SetupSeverity = "problem"
	// SetupWarning should be mended.
	SetupWarning SetupSeverity = "warning"
	// SetupNote says what was decided, or what will happen to some tables.
	SetupNote SetupSeverity = "note"
)

// SetupFinding is one thing that the user should know.
type SetupFinding struct {
	Severity SetupSeverity `json:"severity"`
	// Server is an address, or is absent if the finding is not about one server.
	Server string `json:"server,omitempty"`
	Text   string `json:"text"`
	// Statements mend the finding, if an administrator runs them on Server. They have no closing semicolon.
	Statements []string `json:"statements,omitempty"`
	// Field is the JSON name of the field of [SetupRequest] that mends or overrules the finding.
	Field string `json:"field,omitempty"`
	// Value, if present, is what to add to that field, which is then a list.
	Value string `json:"value,omitempty"`
	// Variable is where millrace init looks first for the password that Server has refused.
	Variable string `json:"-"`
}

// SetupServerFacts describes a server that answered.
type SetupServerFacts struct {
	Address string `json:"address"`
	// Version is such as "MySQL 8.4.2".
	Version string `json:"version"`
	// Databases are up to [MaxTables] of those that will be captured, and Tables counts the tables of all.
	Databases []string `json:"databases"`
	Tables    int      `json:"tables"`
}

// SetupTable is a table of the warehouse.
type SetupTable struct {
	Name string `json:"name"`
	// Shards counts the MySQL tables that it holds, and First and Last name two of them.
	Shards int    `json:"shards"`
	First  string `json:"first"`
	Last   string `json:"last"`
}

// SetupConnector is a connector to create.
type SetupConnector struct {
	Name string `json:"name"`
	// Sections group the settings, in the order for reading.
	Sections [][]SetupSetting `json:"sections"`
}

// SetupSetting is one line of a connector's config.
type SetupSetting struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}

// SetupSecret is a secret that the connectors need. Put it in place of each value that equals Placeholder.
type SetupSecret struct {
	// Placeholder is ${env:VARIABLE}.
	Placeholder string `json:"placeholder"`
	Variable    string `json:"variable"`
	// Label says what to ask for, such as "The store's secret key".
	Label string `json:"label"`
	// Server, if present, is an index of the request's servers. The secret is that server's password.
	Server *int `json:"server,omitempty"`
}
