package kerberos

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/iana/etypeID"

	"github.com/millrace-cdc/millrace/internal/java/sysprop"
)

const (
	configRemedy    = "name krb5.conf in KRB5_CONFIG, or with -Djava.security.krb5.conf in KAFKA_OPTS"
	maxIncludeDepth = 8
)

// aesTypes are the encryption types of session keys. The SHA-1 types come first, since every server has them.
var aesTypes = []int32{
	etypeID.AES256_CTS_HMAC_SHA1_96, etypeID.AES128_CTS_HMAC_SHA1_96, etypeID.AES256_CTS_HMAC_SHA384_192, etypeID.AES128_CTS_HMAC_SHA256_128,
}

// includedName matches the files of an includedir that MIT Kerberos reads. The others are backups and the like.
var includedName = regexp.MustCompile(`^([\w-]+|[^.].*\.conf)$`)

// profile is krb5.conf: the values of each path, such as "realms/EXAMPLE.COM/kdc", in the order of their lines.
// gokrb5's own parser skips included files, keeps only the last of repeated sections, and rejects values that MIT Kerberos takes.
type profile map[string][]string

func loadProfile() (profile, error) {
	p := profile{}
	if realm, kdcs := sysprop.Get("java.security.krb5.realm"), sysprop.Get("java.security.krb5.kdc"); realm != "" && kdcs != "" {
		p["libdefaults/default_realm"], p["realms/"+realm+"/kdc"] = []string{realm}, strings.Split(kdcs, ":")
	}
	var missing error
	for _, path := range filepath.SplitList(cmp.Or(sysprop.Get("java.security.krb5.conf"), os.Getenv("KRB5_CONFIG"), "/etc/krb5.conf")) {
		err := p.read(path, 0)
		if errors.Is(err, fs.ErrNotExist) {
			missing = err
		} else if err != nil {
			return nil, fmt.Errorf("cannot read Kerberos's settings: %w", err)
		}
	}
	if len(p) == 0 && missing != nil {
		return nil, fmt.Errorf("cannot read Kerberos's settings; %s: %w", configRemedy, missing)
	}
	return p, nil
}

func (p profile) read(path string, depth int) error {
	if depth > maxIncludeDepth {
		return fmt.Errorf("%s is included more than %d levels deep; remove the include that leads back to it", path, maxIncludeDepth)
	}
	text, err := readFile(path)
	if err != nil {
		return err
	}
	var groups []string // the section, and the braces that are open in it
	for line := range strings.Lines(strings.TrimPrefix(string(text), "\uFEFF")) {
		line = strings.TrimSpace(line)
		name, value, isRelation := strings.Cut(line, "=")
		name, value = strings.TrimRight(name, "* \t"), strings.TrimSpace(value)
		switch words := strings.Fields(line); {
		case line == "" || line[0] == '#' || line[0] == ';':
		case !isRelation && (words[0] == "include" || words[0] == "includedir"):
			if err := p.include(words[0], strings.TrimSpace(line[len(words[0]):]), depth); err != nil {
				return err
			}
		case line[0] == '[':
			section, _, _ := strings.Cut(line[1:], "]")
			groups = []string{strings.ToLower(strings.TrimSpace(section))}
		case line[0] == '}' && len(groups) > 1:
			groups = groups[:len(groups)-1]
		case isRelation && (value == "" || value[0] == '{'): // The brace may be on the next line.
			if value != "" || slices.Equal(groups, []string{"realms"}) {
				groups = append(groups, name)
			}
		case isRelation:
			key := strings.Join(groups, "/") + "/" + strings.ToLower(name)
			value, _, _ = strings.Cut(value, " #")
			p[key] = append(p[key], strings.Trim(value, "\" \t"))
		}
	}
	return nil
}

// include skips what does not exist, since a krb5.conf is often copied into a container without its directories.
func (p profile) include(directive, path string, depth int) error {
	paths := []string{path}
	if directive == "includedir" {
		entries, err := os.ReadDir(path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		paths = nil
		for _, entry := range entries {
			if includedName.MatchString(entry.Name()) && !entry.IsDir() {
				paths = append(paths, filepath.Join(path, entry.Name()))
			}
		}
	}
	for _, path := range paths {
		if err := p.read(path, depth+1); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// setting returns a value of [libdefaults]. The first one counts.
func (p profile) setting(name string) string { return cmp.Or(p["libdefaults/"+name]...) }

func (p profile) isOff(name string) bool {
	return slices.Contains([]string{"false", "no", "n", "off", "0", "nil"}, strings.ToLower(p.setting(name)))
}

// realmOf returns the realm of a host by [domain_realm], or "".
func (p profile) realmOf(host string) string {
	for more := true; more; {
		exact := p["domain_realm/"+host]
		_, host, more = strings.Cut(host, ".")
		if realm := cmp.Or(slices.Concat(exact, p["domain_realm/."+host])...); realm != "" {
			return realm
		}
	}
	return ""
}

// sessionTypes returns every AES type, with those first that krb5.conf lists.
func (p profile) sessionTypes() []int32 {
	var listed []int32
	names := strings.ToLower(cmp.Or(p.setting("default_tgs_enctypes"), p.setting("permitted_enctypes")))
	for name := range strings.FieldsSeq(strings.ReplaceAll(names, ",", " ")) {
		if id := etypeID.ETypesByName[name]; slices.Contains(aesTypes, id) {
			listed = append(listed, id)
		}
	}
	return union(listed, aesTypes)
}

// union returns each value once, at its first place.
func union[T comparable](lists ...[]T) (all []T) {
	for _, value := range slices.Concat(lists...) {
		if !slices.Contains(all, value) {
			all = append(all, value)
		}
	}
	return all
}

// forLibrary returns what gokrb5 needs to reach the KDCs.
func (p profile) forLibrary() *config.Config {
	c := config.New()
	defaults := &c.LibDefaults
	defaults.DNSLookupKDC = !p.isOff("dns_lookup_kdc")
	defaults.DefaultTGSEnctypeIDs = p.sessionTypes()
	if limit, err := strconv.Atoi(p.setting("udp_preference_limit")); err == nil {
		defaults.UDPPreferenceLimit = max(limit, 1)
	}
	if skew, err := config.NewFromString("[libdefaults]\nclockskew=" + p.setting("clockskew")); err == nil {
		defaults.Clockskew = skew.LibDefaults.Clockskew
	}
	for key, addresses := range p {
		if path := strings.Split(key, "/"); len(path) == 3 && path[0] == "realms" && path[2] == "kdc" {
			c.Realms = append(c.Realms, config.Realm{Realm: path[1], KDC: withPorts(addresses)})
		}
	}
	return c
}

func withPorts(kdcs []string) (addresses []string) {
	for kdc := range strings.FieldsSeq(strings.Join(kdcs, " ")) {
		kdc = strings.TrimPrefix(strings.TrimPrefix(kdc, "tcp/"), "udp/")
		if _, _, err := net.SplitHostPort(kdc); err != nil {
			kdc = net.JoinHostPort(strings.Trim(kdc, "[]"), "88")
		}
		addresses = append(addresses, kdc)
	}
	return addresses
}
