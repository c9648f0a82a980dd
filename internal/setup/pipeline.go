// Package setup plans a new pipeline, for millrace init and for the console. From a request and a survey of each server, it makes
// findings, the statements that mend them, and connector configs. It does no I/O: package planner takes the surveys.
package setup

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace-cdc/millrace/internal/consoleapi"
	"github.com/millrace-cdc/millrace/internal/table/sqlgen"
)

const (
	maxServers = 256
	// The names in a request's lists are limited, since each is tried on each table.
	maxNames, maxNameBytes = 1000, 400
	defaultPort            = "3306"
)

// Pipeline is a request that has been checked, with its defaults filled in.
type Pipeline struct {
	request     consoleapi.SetupRequest
	kafka       map[string]string
	sources     []source
	destination destination
}

// source is the connector for one server.
type source struct {
	// name is the pipeline's name, a hyphen and the label.
	name, label string
	host, port  string
}

func (s source) address() string { return net.JoinHostPort(s.host, s.port) }

// New checks a request. The pipeline can be surveyed and planned only if there is no finding.
func New(request consoleapi.SetupRequest, cluster consoleapi.SetupCluster) (*Pipeline, []consoleapi.SetupFinding) {
	var f findings
	request.Namespace = cmp.Or(request.Namespace, sqlgen.PlainName(request.Name))
	p := &Pipeline{request: request, kafka: cluster.Kafka}
	if !isName(request.Name) {
		f.problem("name", "The pipeline's name must have 1 to 64 ASCII letters, digits, hyphens or underscores.")
	}
	p.sources = sourcesOf(request, &f)
	p.destination = destinationOf(request, cluster.Dev, &f)
	names := slices.Concat(request.Databases, request.Exclude, request.Merge, request.Separate)
	if len(names) > maxNames || slices.ContainsFunc(names, func(name string) bool { return len(name) > maxNameBytes }) {
		f.problem("", fmt.Sprintf("The lists may have at most %d names, of up to %d bytes. Write * for the part in which names differ.", maxNames, maxNameBytes))
		return p, f
	}
	for _, name := range request.Exclude {
		if !strings.Contains(name, ".") {
			f.problem("exclude", fmt.Sprintf("%q names no database. Write DATABASE.TABLE, or *.TABLE.", name))
		}
	}
	if slices.Contains(request.Databases, "") {
		f.problem("databases", "A database's name is empty.")
	}
	return p, f
}

func isName(text string) bool {
	return len(text) <= 64 && isHostName(text) && !strings.Contains(text, ".")
}

func isHostName(text string) bool {
	return text != "" && strings.Trim(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.") == ""
}

// SourceNames returns the name of each server's connector.
func (p *Pipeline) SourceNames() []string {
	names := make([]string, len(p.sources))
	for i, s := range p.sources {
		names[i] = s.name
	}
	return names
}

// sourcesOf names each source after its own address, so that the order of the servers does not matter.
// A name is the source's identity in its offsets and in the warehouse's rows.
func sourcesOf(request consoleapi.SetupRequest, f *findings) []source {
	switch {
	case len(request.Servers) == 0:
		f.missing("servers", "The address of a MySQL server is needed.")
	case len(request.Servers) > maxServers:
		f.problem("servers", fmt.Sprintf("A pipeline may have at most %d servers.", maxServers))
		return nil
	}
	sources, shortLabels := make([]source, len(request.Servers)), map[string]int{}
	for i, server := range request.Servers {
		var isAddress bool
		sources[i].host, sources[i].port, isAddress = splitAddress(server.Address)
		if !isAddress { // It is not repeated, since it may hold a password.
			f.problem("servers", fmt.Sprintf("The address of server %d must be HOST or HOST:PORT.", i+1))
			return nil
		}
		if server.User == "" {
			f.problem("servers", "The account on "+sources[i].address()+" is needed.")
		}
		shortLabels[sources[i].shortLabel()]++
	}
	taken := map[string]bool{"mirror": true, "bucket": true} // the sinks' names
	for i := range sources {
		s := &sources[i]
		switch {
		case request.Servers[i].Name != "":
			s.label = request.Servers[i].Name
		case len(sources) == 1:
			s.label = "mysql"
		case shortLabels[s.shortLabel()] == 1:
			s.label = strings.TrimPrefix(s.shortLabel(), request.Name+"-")
		default:
			s.label = s.labelOf(s.host)
		}
		s.name = request.Name + "-" + s.label
		if !isName(s.label) || taken[Variable(s.label)] || taken[s.label] {
			f.problem("servers", fmt.Sprintf("Give %s another name than %q. Each server needs its own, of up to 64 ASCII letters, "+
				"digits, hyphens or underscores.", s.address(), s.label))
		}
		taken[Variable(s.label)] = true
	}
	return sources
}

func (s source) shortLabel() string {
	if _, err := netip.ParseAddr(s.host); err == nil {
		return s.labelOf(s.host)
	}
	first, _, _ := strings.Cut(s.host, ".")
	return s.labelOf(first)
}

func (s source) labelOf(host string) string {
	if s.port != defaultPort {
		host += "-" + s.port
	}
	return strings.NewReplacer(".", "-", ":", "-").Replace(host)
}

func splitAddress(address string) (host, port string, ok bool) {
	address = strings.ToLower(strings.TrimSpace(address))
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		host, port = strings.Trim(address, "[]"), defaultPort
	}
	number, err := strconv.ParseUint(port, 10, 16)
	_, notIP := netip.ParseAddr(host)
	return host, strconv.FormatUint(number, 10), (notIP == nil || isHostName(host)) && err == nil && number > 0
}
