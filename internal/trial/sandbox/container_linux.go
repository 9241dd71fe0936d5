package sandbox

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"guardsmith/config"
	"guardsmith/internal/fault"
	"guardsmith/internal/trial/sandbox/helper"
)

// containerProvider runs the helper as process 1 of a container. The engine
// builds the box, and the helper confines itself as it does in namespaces.
type containerProvider struct {
	limits  limits
	scratch string
	engine  engine
	image   image
	helper  portableHelper
	filter  string
}

func newContainerProvider(ctx context.Context, cfg config.Sandbox, scratch string) (Provider, error) {
	p := &containerProvider{limits: limitsOf(cfg), scratch: scratch}
	var err error
	p.filter, err = seccompFilter()
	if err != nil {
		return nil, err
	}
	p.engine, err = findEngine(ctx, cfg.Engine)
	if err != nil {
		return nil, err
	}
	p.image, err = p.engine.inspect(ctx, cfg.Image)
	if err != nil {
		return nil, err
	}
	for _, abandoned := range abandonedDirs(scratch) {
		p.engine.remove(filepath.Base(abandoned.dir))
		_ = abandoned.remove() // The next worker to start tries again.
	}
	p.helper, err = findPortableHelper(ctx)
	if err == nil {
		err = tryBox(ctx, p)
	}
	switch {
	case err == nil:
		return p, nil
	case fault.FixOf(err) != "":
		return nil, err
	case errors.Is(err, errNoTools):
		return nil, fault.Inputf("the image %s: %w", cfg.Image, err).
			WithFix("install bash and python3 in it, where every user can run them")
	default:
		return nil, fault.Inputf("the container sandbox cannot start: %w", err).
			WithFix("check that `%s run --rm %s true` works for this user, and that the engine runs on this machine",
				p.engine.program, cfg.Image)
	}
}

func (*containerProvider) Kind() string { return config.SandboxContainer }

func (p *containerProvider) Open(ctx context.Context, spec Spec) (Box, error) {
	c, err := layOut(spec, isolatedAreas, p.limits)
	if err != nil {
		return nil, err
	}
	if err := p.helper.check(); err != nil {
		return nil, err
	}
	folder, err := newLockedDir(p.scratch)
	if err != nil {
		return nil, err
	}
	running := &container{engine: p.engine, folder: folder}
	tmpfs := slices.Concat(slices.Sorted(maps.Values(isolatedAreas)), c.pinned)
	binds, err := p.writeBinds(folder.dir, c)
	var args []string
	if err == nil {
		args, err = p.runArguments(running.name(), tmpfs, binds)
	}
	var socket *os.File
	if err == nil {
		socket, err = running.start(ctx, args)
	}
	if err != nil {
		return nil, errors.Join(err, running.release())
	}
	var programs []string
	for name := range c.programs {
		programs = append(programs, isolatedProgram(name))
	}
	steps := slices.Concat(
		writeSteps(c.writable, 0),
		// This sets no limit on tasks: all containers share a user, so the engine's cgroup bounds them.
		[]helper.Frame{frame(helper.OpConfine, p.filter, "0")},
		stepsFor(helper.OpRequire, programs...),
	)
	box, err := openBox(ctx, socket, boxSetup{
		limits:       p.limits,
		areas:        isolatedAreas,
		programs:     isolatedProgram,
		env:          p.environment(),
		steps:        steps,
		unlisted:     c.readOnly,
		disks:        append(tmpfs, "/dev/shm"),
		engineCgroup: true,
		gaps:         withoutSink(c, p.Kind()),
		watched:      c.watched(),
		release:      running.release,
	})
	return box, explainUnreadable(err, c)
}

// environment adds the image's variables, its PATH among them, to the usual ones.
func (p *containerProvider) environment() []string {
	env := mergeEnvironment(baseEnvironment(isolatedAreas, systemPath), p.image.Config.Env)
	return mergeEnvironment(env, []string{"HOME=" + isolatedAreas[Home], "TMPDIR=" + isolatedAreas[Tmp]})
}

// writeBinds writes what the container sees read-only, and returns the host path of
// each path to mount.
func (p *containerProvider) writeBinds(dir string, c contents) (binds map[string]string, err error) {
	binds = maps.Clone(p.helper.files)
	for name, host := range c.programs {
		binds[isolatedProgram(name)] = host
	}
	files := accountFiles(unprivilegedID, unprivilegedID)
	for _, name := range slices.Concat(slices.Collect(maps.Keys(files)), c.readOnly, []string{socketFolder}) {
		binds[name] = filepath.Join(dir, name)
	}
	for _, name := range append([]string{socketFolder}, c.readOnly...) {
		err = errors.Join(err, makeReadable(dir, name))
	}
	maps.Copy(files, c.fixed)
	for name, file := range files {
		host := filepath.Join(dir, name)
		err = errors.Join(
			err,
			makeReadable(dir, filepath.Dir(name)),
			os.WriteFile(host, file.Data, 0o600),
			os.Chmod(host, file.mode()),
		)
	}
	return binds, err
}

// makeReadable makes a folder under dir that anyone can enter, whatever the umask.
func makeReadable(dir, name string) error {
	err := os.MkdirAll(filepath.Join(dir, name), 0o755)
	for ; name != "/" && err == nil; name = filepath.Dir(name) {
		err = os.Chmod(filepath.Join(dir, name), 0o755)
	}
	return err
}
