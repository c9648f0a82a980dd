package servers

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
)

const apicurioVersion = "2.3.1.Final"

// Apicurio is a schema registry that keeps its schemas in memory. Its client reaches the API that copies Confluent's.
type Apicurio struct {
	*Process
	REST
}

// StartApicurio starts a registry with no compatibility rule.
func StartApicurio(ctx context.Context) (*Apicurio, error) {
	const name = "apicurio-registry-app-" + apicurioVersion
	home, err := cached(name, func(dir string) error {
		if err := run(ctx, "mvn", "--batch-mode", "--quiet", dependencyPlugin+":copy", "-DoutputDirectory="+dir,
			"-Dartifact=io.apicurio:apicurio-registry-app:"+apicurioVersion+":tar.gz:all"); err != nil {
			return err
		}
		archive := filepath.Join(dir, name+"-all.tar.gz")
		if err := run(ctx, "tar", "-xzf", archive, "-C", dir); err != nil {
			return err
		}
		return os.Remove(archive)
	})
	if err != nil {
		return nil, err
	}
	ports, err := FreePorts(ctx, 1)
	if err != nil {
		return nil, err
	}
	a := &Apicurio{REST: REST{URL: "http://" + address(ports[0]) + "/apis/ccompat/v6"}}
	a.Process, err = launch(ctx, "apicurio", func(p *Process) error {
		p.ready = func(ctx context.Context) error { return a.Call(ctx, http.MethodGet, "/subjects", nil, nil) }
		p.command = []string{
			"java", "-Xmx384m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData",
			"-Dquarkus.http.host=" + loopback, "-Dquarkus.http.port=" + strconv.Itoa(ports[0]), "-jar", filepath.Join(home, name+"-runner.jar"),
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return a, nil
}
