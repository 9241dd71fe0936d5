package sandbox

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"guardsmith/internal/fault"
)

// engine is the command line of podman or docker.
type engine struct {
	program string
	podman  bool
}

func findEngine(ctx context.Context, name string) (engine, error) {
	program, err := exec.LookPath(cmp.Or(name, "podman"))
	if err != nil && name == "" {
		program, err = exec.LookPath("docker")
	}
	var version []byte
	if err == nil {
		version, err = engine{program: program}.run(ctx, "--version")
	}
	if err != nil {
		return engine{}, fault.Inputf("the container sandbox has no engine: %w", err).
			WithFix("install podman or docker, or correct sandbox.engine")
	}
	// Podman is often installed under docker's name.
	return engine{program, bytes.Contains(bytes.ToLower(version), []byte("podman"))}, nil
}

func (e engine) run(ctx context.Context, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	output, err := exec.CommandContext(ctx, e.program, args...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%s %s: %w: %s", e.program, args[0], err, bytes.TrimSpace(exit.Stderr))
	}
	return output, err
}

// image is what a box needs to know of the lab's image.
type image struct {
	ID     string `json:"Id"`
	Config struct {
		Env     []string
		Volumes map[string]struct{}
	}
}

func (e engine) inspect(ctx context.Context, name string) (image, error) {
	if name == "" || strings.HasPrefix(name, "-") {
		return image{}, fault.Inputf("sandbox.image is %q", name).WithFix("name an image that has bash and python3")
	}
	var images []image
	output, err := e.run(ctx, "image", "inspect", name)
	if err == nil {
		err = json.Unmarshal(output, &images)
	}
	if err != nil || len(images) != 1 {
		return image{}, fault.Inputf("the image %s cannot be used: %w", name, cmp.Or(err, errors.New("it was not found"))).
			WithFix("check that the engine runs for this user, then pull or build the image on this machine")
	}
	if len(images[0].Config.Volumes) > 0 {
		return image{}, fault.Inputf("the image %s declares a volume, which no limit on disk would bound", name).
			WithFix("build it without VOLUME")
	}
	return images[0], nil
}

// remove ends and removes a container, if there is one of that name.
func (e engine) remove(name string) {
	args := []string{"rm", "--force"}
	if e.podman {
		args = append(args, "--time=0")
	}
	_, _ = e.run(context.Background(), append(args, name)...) // It has usually removed itself.
}
