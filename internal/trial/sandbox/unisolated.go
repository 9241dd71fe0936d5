package sandbox

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"syscall"

	"guardsmith/config"
	"guardsmith/internal/fault"
	"guardsmith/internal/trial/sandbox/helper"
)

// unisolatedProvider is kind none: temporary folders, process groups and a clean
// environment. It isolates nothing, and bounds only output.
type unisolatedProvider struct {
	limits  limits
	scratch string
	python  python
}

func newUnisolatedProvider(ctx context.Context, bounds limits, scratch string) (Provider, error) {
	p := &unisolatedProvider{bounds, scratch, hostPython(ctx)}
	if err := tryBox(ctx, p); err != nil {
		return nil, fault.Inputf("commands cannot run: %w", err).
			WithFix("install bash and python3, and choose a workspace that this user can write to")
	}
	return p, nil
}

func (*unisolatedProvider) Kind() string { return config.SandboxNone }

func (p *unisolatedProvider) Open(ctx context.Context, spec Spec) (Box, error) {
	folder, err := newLockedDir(p.scratch)
	if err != nil {
		return nil, err
	}
	areas := map[Area]string{}
	steps := stepsFor(helper.OpScratch, folder.dir)
	for _, area := range areaOrder {
		areas[area] = filepath.Join(folder.dir, string(area))
		steps = append(steps, frame(helper.OpMkdir, areas[area]))
	}
	c, err := layOut(spec, areas, p.limits)
	if err != nil {
		return nil, errors.Join(err, folder.remove())
	}
	process, socket, err := launchHelper(&syscall.SysProcAttr{})
	if err != nil {
		return nil, errors.Join(err, folder.remove())
	}
	return openBox(ctx, socket, boxSetup{
		limits:   p.limits,
		areas:    areas,
		programs: func(name string) string { return c.programs[name] },
		env:      baseEnvironment(areas, p.python.searchPath()),
		steps: slices.Concat(
			steps,
			stepsFor(helper.OpMkdir, c.readOnly...),
			writeSteps(c.writable, 0),
			writeSteps(c.fixed, 0o222),
		),
		unlisted: c.readOnly,
		gaps:     withoutSink(c, p.Kind()),
		watched:  c.watched(),
		release: func() error {
			_, err := process.Wait()
			return errors.Join(err, folder.remove())
		},
	})
}
