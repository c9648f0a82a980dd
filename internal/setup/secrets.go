package setup

import (
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/internal/consoleapi"
	"github.com/millrace-cdc/millrace/internal/table/sqlgen"
)

// SecretPrefix begins the name of each variable that the configs' placeholders name.
const SecretPrefix = "MILLRACE_SECRET_"

// SharedPassword is the variable with the password of the servers that have none of their own.
const SharedPassword = SecretPrefix + "MYSQL_PASSWORD"

// OwnPassword returns the variable with the password of one source's server.
func OwnPassword(source string) string { return Variable(source + "_PASSWORD") }

// Variable returns the variable for the secret with a name.
func Variable(name string) string {
	return SecretPrefix + strings.ToUpper(sqlgen.PlainName(name))
}

// Placeholder returns the text that stands for a variable in a config.
func Placeholder(variable string) string { return "${env:" + variable + "}" }

func secret(name string) string { return Placeholder(Variable(name)) }

// passwordOf returns the placeholder for a server's password, or "" if it has none.
func (p *Pipeline) passwordOf(server int) string {
	servers := p.request.Servers
	sharing := slices.IndexFunc(servers, func(s consoleapi.SetupServer) bool { return !s.OwnSecret })
	switch s := servers[server]; {
	case s.Password == "":
		return ""
	case s.OwnSecret || s.Password != servers[sharing].Password:
		return Placeholder(OwnPassword(p.sources[server].name))
	}
	return Placeholder(SharedPassword)
}

// secretsOf lists each of our placeholders once.
func secretsOf(connectors []consoleapi.SetupConnector) []consoleapi.SetupSecret {
	secrets, seen := []consoleapi.SetupSecret{}, map[string]bool{}
	for i, connector := range connectors {
		for _, s := range slices.Concat(connector.Sections...) {
			variable := strings.TrimSuffix(strings.TrimPrefix(s.Value, "${env:"), "}")
			if s.Value != Placeholder(variable) || !strings.HasPrefix(variable, SecretPrefix) || seen[variable] {
				continue
			}
			seen[variable] = true
			found := consoleapi.SetupSecret{Placeholder: s.Value, Variable: variable, Label: s.Key + " of " + connector.Name}
			if s.Key == passwordKey {
				found.Server = &i
			}
			secrets = append(secrets, found)
		}
	}
	return secrets
}
