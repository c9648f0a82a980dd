package spec

import (
	"fmt"

	"github.com/magiconair/properties"

	"github.com/millrace-cdc/millrace/connect"
)

// ParseProperties reads a Java properties file in UTF-8. Its error quotes nothing, since the file may hold secrets.
func ParseProperties(text []byte) (connect.Props, error) {
	parsed, err := (&properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}).LoadBytes(text)
	if err == nil {
		return parsed.Map(), nil
	}
	// Any text is a properties file, but for a broken escape.
	where := "it"
	var line int
	if _, err := fmt.Sscanf(err.Error(), "properties: Line %d:", &line); err == nil {
		where = fmt.Sprint("line ", line)
	}
	return nil, fmt.Errorf(`%s has a backslash that starts no whole escape; write \\ for a plain one`, where)
}
