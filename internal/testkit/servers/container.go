package servers

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// InstallContainerPrograms makes sure that buildah and runc are on PATH.
func InstallContainerPrograms(ctx context.Context) error {
	if os.Geteuid() != 0 {
		return errors.New("run this test as root, since runc can set a memory limit only then")
	}
	_, buildahErr := systemProgram(ctx, "buildah", "buildah", "buildah")
	_, runcErr := systemProgram(ctx, "runc", "runc", "runc")
	return errors.Join(buildahErr, runcErr)
}

// Image is a container image that has been unpacked.
type Image struct {
	// Root is the folder of its files.
	Root                 string
	User                 string
	Entrypoint, Cmd, Env []string

	// runcState is the folder in which runc keeps track of the image's containers.
	runcState string
}

var fillRoot = regexp.MustCompile(`(?m)^RUN (install (?:.*\\\n)*.*)`)

// BuildImage builds a Dockerfile's final stage with buildah, and keeps all its files in dir.
// The build stage needs an image from a registry. So this machine runs that stage's last step, on the given binary.
func BuildImage(ctx context.Context, dir, dockerfile, binary string) (*Image, error) {
	text, err := os.ReadFile(dockerfile)
	if err != nil {
		return nil, err
	}
	step, finalStage := fillRoot.FindSubmatch(text), strings.LastIndex(string(text), "\nFROM ")
	if step == nil || finalStage < 0 {
		return nil, fmt.Errorf("%s has no step RUN install, or only one stage", dockerfile)
	}
	stage, source := filepath.Join(dir, "stage"), filepath.Join(dir, "source")
	script := strings.NewReplacer("/rootfs/", `"$0"/rootfs/`, " bin/millrace", ` "$1"`).Replace(string(step[1]))
	err = errors.Join(run(ctx, "sh", "-c", script, stage, binary), writeFile(filepath.Join(source, "Dockerfile"), string(text[finalStage:])))
	if err != nil {
		return nil, err
	}
	// No flag moves buildah's cache out of /var/lib, so it gets an empty one. The last two commands print the folder and the settings.
	const build = `mount -t tmpfs none /var/lib
		buildah() { command buildah --root store --runroot run --storage-driver vfs "$@"; }
		buildah build --quiet --pull-never --build-context build=stage --tag millrace source >&2
		buildah mount "$(buildah from --pull-never localhost/millrace)"
		buildah inspect --type image localhost/millrace`
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, "unshare", "--mount", "--propagation=private", "sh", "-ec", build)
	cmd.Dir, cmd.Env, cmd.Stderr = dir, append(os.Environ(), "TMPDIR="+dir), &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("buildah: %w\n%s", err, &stderr)
	}
	root, settings, _ := strings.Cut(string(out), "\n")
	var inspected struct{ OCIv1 struct{ Config Image } }
	err = json.Unmarshal([]byte(settings), &inspected)
	image := &inspected.OCIv1.Config
	image.Root, image.runcState = root, filepath.Join(dir, "runc")
	return image, err
}

// Container says how to run an image. It runs as the image's user, with no capabilities.
type Container struct {
	Name string
	// Args replace the image's Cmd.
	Args, Env    []string
	Mounts       []Mount
	ReadOnlyRoot bool
	MemoryBytes  int64
	// Network is the path of the network namespace to join.
	Network string
	Ready   func(context.Context) error
}

// Mount shows a file or folder of this machine in a container.
type Mount struct {
	Source, Destination string
	ReadOnly            bool
}

// Run starts a container with runc, which passes SIGTERM on to it. Call [Image.Remove] afterwards, even after an error.
func (i *Image) Run(ctx context.Context, c Container) (*Process, error) {
	return launch(ctx, "container", func(p *Process) error {
		p.command, p.ready = i.Runc("run", c.Name), c.Ready
		spec, err := i.runtimeSpec(c)
		return errors.Join(err, writeFile(filepath.Join(p.Dir, "config.json"), string(spec)))
	})
}

// Remove kills a container if it still runs, and removes its control group.
func (i *Image) Remove(ctx context.Context, name string) error {
	command := i.Runc("delete", "--force", name)
	return run(ctx, command[0], command[1:]...)
}

// Runc returns a command line of runc that knows this image's containers.
func (i *Image) Runc(args ...string) []string {
	return append([]string{"runc", "--root", i.runcState}, args...)
}

func (i *Image) runtimeSpec(c Container) ([]byte, error) {
	type object = map[string]any
	var uid, gid int
	if _, err := fmt.Sscanf(i.User, "%d:%d", &uid, &gid); err != nil {
		return nil, fmt.Errorf("the image's user %q is not UID:GID: %w", i.User, err)
	}
	if c.Args == nil {
		c.Args = i.Cmd
	}
	mounts := []object{
		{"destination": "/proc", "type": "proc"},
		{"destination": "/dev", "type": "tmpfs", "options": []string{"mode=755"}},
		{"destination": "/sys", "type": "sysfs", "options": []string{"ro"}},
		{"destination": "/sys/fs/cgroup", "type": "cgroup", "options": []string{"ro"}},
	}
	for _, m := range c.Mounts {
		options := []string{"bind"}
		if m.ReadOnly {
			options = append(options, "ro")
		}
		mounts = append(mounts, object{"source": m.Source, "destination": m.Destination, "options": options})
	}
	return json.Marshal(object{
		"ociVersion": "1.0.2", "root": object{"path": i.Root, "readonly": c.ReadOnlyRoot}, "mounts": mounts,
		"process": object{
			"args": slices.Concat(i.Entrypoint, c.Args), "env": slices.Concat(i.Env, c.Env), "cwd": "/",
			"user": object{"uid": uid, "gid": gid}, "capabilities": object{}, "noNewPrivileges": true,
		},
		"linux": object{
			"resources":  object{"memory": object{"limit": c.MemoryBytes}},
			"namespaces": []object{{"type": "pid"}, {"type": "ipc"}, {"type": "mount"}, {"type": "network", "path": c.Network}},
		},
	})
}
