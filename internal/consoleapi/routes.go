// Package consoleapi has the routes of the console's API, with their requests and replies. The workers serve them, the commands
// call them, and the page's types are generated from this package.
//
// A figure or a time that is unknown is absent, never zero. A list in a reply is never null, unless it is marked omitempty.
// A request that fails is answered with Connect's error body, {"error_code": 409, "message": "…"}.
package consoleapi

// The routes. A connector's name is in the query or the body, because a browser cannot send every name in a path.
const (
	// OverviewPath answers GET with an [Overview].
	OverviewPath = "/millrace/api/overview"
	// ConnectorPath answers GET ?connector=NAME with a [Connector].
	ConnectorPath = "/millrace/api/connector"
	// OffsetsPath answers GET ?connector=NAME with [Offsets].
	OffsetsPath = "/millrace/api/offsets"
	// PlotsPath answers GET ?connector=NAME with [Plots].
	PlotsPath = "/millrace/api/plots"
	// TablesPath answers GET ?connector=NAME with [Tables]. Add q=TEXT for the tables whose names have that text in any
	// letter case, and offset=N and limit=N for a page. The limit is 100 by default, and at most [MaxTables].
	TablesPath = "/millrace/api/tables"
	// TablePath answers GET ?connector=SOURCE&table=NAME with [Columns]. It logs in to the source's server, so do not poll it.
	TablePath = "/millrace/api/table"
	// ActionPath answers the POST of an [Action] with an [Outcome].
	ActionPath = "/millrace/api/action"
	// SavePath answers the POST of an [Edit] with a [Saved]. The status is 409 if the version is not the stored one.
	SavePath = "/millrace/api/save"
	// ComparePath answers the POST of [Drafts] with [Comparisons]. It changes nothing, but is closed to read-only users,
	// who could test guesses of a secret with it.
	ComparePath = "/millrace/api/compare"
	// SettingsPath answers the POST of a [Draft] with [Settings]. It changes nothing.
	SettingsPath = "/millrace/api/settings"
)

// MaxTables is the most tables in one reply.
const MaxTables = 1000
