package servers

import "context"

// ComposeProgram returns the path of Docker Compose, which checks a file without an engine.
func ComposeProgram(ctx context.Context) (string, error) {
	return condaProgram(ctx, "docker-compose", "docker-compose")
}
