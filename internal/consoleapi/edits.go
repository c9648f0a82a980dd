package consoleapi

// Edit creates a connector, or replaces its config. "[hidden]" in the config keeps the stored secret.
type Edit struct {
	Name   string            `json:"name"`
	Config map[string]string `json:"config"`
	// Version is that of the config which the edit is based on. If it is empty, the connector must not exist.
	Version string `json:"version,omitempty"`
	// Target is for a new connector, which runs by default. An existing one stays running, paused or stopped.
	Target Target `json:"target,omitempty"`
}

// Saved is the reply to an [Edit].
type Saved struct {
	// Version is that of the stored config. It is the same as before if the edit has changed nothing.
	Version string `json:"version"`
}

// Draft is a config that is not stored. "[hidden]" in it stands for the stored secret of the connector with that name.
type Draft struct {
	Name   string            `json:"name"`
	Config map[string]string `json:"config"`
}

// Drafts are configs to compare with the stored ones. A request may have 1,000 KiB.
type Drafts struct {
	Drafts []Draft `json:"drafts"`
}

// Comparisons has one entry for each draft, in the same order.
type Comparisons struct {
	Comparisons []Comparison `json:"comparisons"`
}

// Comparison says what saving a draft would do. It connects to none of the draft's servers.
type Comparison struct {
	Name string `json:"name"`
	// Kind is empty if the worker lacks the class.
	Kind Kind `json:"kind,omitempty"`
	// Version is that of the stored config. It is empty if there is no such connector.
	Version string `json:"version,omitempty"`
	// Problems are what saving would be refused for.
	Problems []SettingProblem `json:"problems"`
	// Differences are in order of key. With none, saving would change nothing.
	Differences []Difference `json:"differences"`
	// Unresolved lists the draft's keys with a ${provider:…} placeholder that this worker cannot resolve.
	Unresolved []string `json:"unresolved"`
}

// SettingProblem is what is wrong with one setting.
type SettingProblem struct {
	Key    string `json:"key"`
	Reason string `json:"reason"`
}

// Difference is a setting that is added, changed or removed. Secrets are masked for every caller,
// so a changed secret has the same text before and after.
type Difference struct {
	Key string `json:"key"`
	// Before is absent if the setting is added, and After if it is removed.
	Before *string `json:"before,omitempty"`
	After  *string `json:"after,omitempty"`
}

// Settings is what an editor offers for a draft: the settings of its connector, and of the transforms,
// predicates and converters that it names. A draft without a known class gets only connector.class, with its choices.
type Settings struct {
	Settings []Setting        `json:"settings"`
	Problems []SettingProblem `json:"problems"`
}

// Setting describes one key of a config.
type Setting struct {
	Key string `json:"key"`
	// Aliases are its older names.
	Aliases []string `json:"aliases,omitempty"`
	Group   string   `json:"group"`
	// Type is STRING, CLASS, PASSWORD, BOOLEAN, INT, LONG or LIST.
	Type    string   `json:"type"`
	Help    string   `json:"help"`
	Default *string  `json:"default,omitempty"`
	Choices []string `json:"choices,omitempty"`
	// Required settings are the important ones. The rest can be left out.
	Required bool `json:"required"`
}
