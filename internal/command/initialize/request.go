package initialize

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/millrace-cdc/millrace/internal/consoleapi"
)

// completeRequest adds the flags that need parsing, and the defaults that come from this machine.
func (o *options) completeRequest() (err error) {
	r := &o.request
	for _, text := range o.servers {
		if err := addServer(r, text); err != nil {
			return fmt.Errorf("--mysql: %w", err)
		}
	}
	r.SourceSettings, err = parseSettings("--source-setting", o.sourceSettings)
	if err != nil {
		return err
	}
	r.SinkSettings, err = parseSettings("--sink-setting", o.sinkSettings)
	if err != nil {
		return err
	}
	if r.TLSAuthority != "" { // A worker has another working directory.
		r.TLSAuthority, err = filepath.Abs(r.TLSAuthority)
		if err != nil {
			return err
		}
	}
	dir, err := filepath.Abs(o.dir)
	r.Name = cmp.Or(r.Name, strings.NewReplacer(".", "-", " ", "-").Replace(filepath.Base(dir)))
	return err
}

// addServer reads [NAME=]USER@HOST[:PORT]. Its errors do not repeat the text, which may hold a password.
func addServer(r *consoleapi.SetupRequest, text string) error {
	text = strings.TrimSuffix(strings.Replace(strings.TrimSpace(text), "mysql://", "", 1), "/")
	at := strings.LastIndexByte(text, '@')
	if at <= 0 {
		return errors.New("write a server with its account, as USER@HOST or USER@HOST:PORT")
	}
	server := consoleapi.SetupServer{User: text[:at], Address: text[at+1:]}
	if strings.Contains(server.User, ":") {
		return errors.New("leave the password out, since others can see a command line. It is asked for, or read from a variable that --help names")
	}
	if name, user, isNamed := strings.Cut(server.User, "="); isNamed {
		server.Name, server.User = name, user
	}
	r.Servers = append(r.Servers, server)
	return nil
}

func parseSettings(flag string, texts []string) (map[string]string, error) {
	settings := map[string]string{}
	for _, text := range texts {
		key, value, hasValue := strings.Cut(text, "=")
		key = strings.TrimSpace(key)
		if !hasValue || key == "" || strings.EqualFold(key, "name") {
			return nil, errors.New(flag + " takes KEY=VALUE, for any setting but the connector's name")
		}
		settings[key] = value
	}
	return settings, nil
}

// destination is the field of the finding that asks for either a catalog or a bucket.
const destination = "iceberg"

// flagOf returns the flag for a field of the request.
func flagOf(field string) string {
	irregular := map[string]string{
		"servers": "mysql", "databases": "database", "login": "iceberg-login", "source_settings": "source-setting", "sink_settings": "sink-setting",
	}
	return "--" + cmp.Or(irregular[field], strings.ReplaceAll(field, "_", "-"))
}

// knownAnswer returns what this machine's settings say about a missing field, or "".
func knownAnswer(field string) string {
	if field != "region" {
		return ""
	}
	return cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"))
}

// fillIn sets a field that was missing.
func fillIn(r *consoleapi.SetupRequest, field, answer string) error {
	switch field {
	case "servers":
		for text := range strings.FieldsSeq(answer) {
			if err := addServer(r, text); err != nil {
				return err
			}
		}
	case destination:
		if strings.HasPrefix(answer, "s3") || strings.HasPrefix(answer, "oss:") {
			r.Bucket = answer
		} else {
			r.Iceberg = answer
		}
	default:
		fields := map[string]*string{"bucket": &r.Bucket, "warehouse": &r.Warehouse, "endpoint": &r.Endpoint, "region": &r.Region, "time_zone": &r.TimeZone}
		*fields[field] = answer
	}
	return nil
}
