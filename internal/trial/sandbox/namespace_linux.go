package sandbox

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"guardsmith/config"
	"guardsmith/internal/fault"
	"guardsmith/internal/trial/sandbox/helper"
)

// namespaceProvider makes each box from new namespaces and one tmpfs, so that
// the kernel frees all of it when the helper ends.
type namespaceProvider struct {
	limits  limits
	system  systemView
	filter  string
	cgroups cgroupParent
	// asRoot says that the worker is root, so its boxes must run as another user.
	asRoot bool
}

func newNamespaceProvider(ctx context.Context, bounds limits, scratch string) (Provider, error) {
	filter, err := seccompFilter()
	if err != nil {
		return nil, err
	}
	cgroups, err := findCgroupParent()
	if err != nil {
		return nil, err
	}
	p := &namespaceProvider{limits: bounds, filter: filter, cgroups: cgroups, asRoot: canSwitchUser()}
	if !p.asRoot && ownsKernelSettings() {
		return nil, fault.Inputf("the worker is root, in a user namespace with no other user to run a sandbox as").
			WithFix("run it as an ordinary user")
	}
	p.system = viewSystem(hostPython(ctx), scratch)
	err = tryBox(ctx, p)
	if errors.Is(err, errNoTools) {
		// That Python needs more than its own prefix. The system's may do.
		p.system = viewSystem(python{}, scratch)
		if tryBox(ctx, p) == nil {
			err = nil
		}
	}
	if err != nil && fault.FixOf(err) == "" {
		err = fault.Inputf("the namespace sandbox cannot start: %w", err).WithFix("%s", namespaceFix(err, os.DirFS("/")))
	}
	if err != nil {
		return nil, err
	}
	return p, nil
}

func (*namespaceProvider) Kind() string { return config.SandboxNamespace }

func (p *namespaceProvider) warning() error {
	if p.cgroups != "" {
		return nil
	}
	return fault.Inputf("without a cgroup, sandbox.memory_mb is only sampled, "+
		"so a hostile skill can use more of this machine's memory").
		WithFix("set %s to a writable memory cgroup, "+
			"or run under systemd with Delegate=memory and DelegateSubgroup=worker", CgroupVariable)
}

func (p *namespaceProvider) Open(ctx context.Context, spec Spec) (Box, error) {
	c, err := layOut(spec, isolatedAreas, p.limits)
	if err != nil {
		return nil, err
	}
	attributes := ordinaryAttributes()
	if p.asRoot {
		attributes = rootAttributes(slices.AppendSeq(slices.Clone(p.system.python.parts), maps.Values(c.programs)))
	}
	attributes.Cloneflags = syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS | syscall.CLONE_NEWPID |
		syscall.CLONE_NEWNET | syscall.CLONE_NEWIPC | syscall.CLONE_NEWUTS | syscall.CLONE_NEWCGROUP
	process, socket, err := launchInNamespaces(attributes)
	if err != nil {
		return nil, fmt.Errorf("creating namespaces: %w", err)
	}
	group, err := p.cgroups.add(process.Pid, p.limits)
	release := func() error {
		// Process 1 is reaped only after every other in its namespace has gone.
		_ = process.Kill()
		_, err := process.Wait()
		return errors.Join(err, group.remove())
	}
	if err != nil {
		return nil, errors.Join(err, socket.Close(), release())
	}
	box, err := openBox(ctx, socket, boxSetup{
		limits:   p.limits,
		areas:    isolatedAreas,
		programs: isolatedProgram,
		env:      baseEnvironment(isolatedAreas, p.system.python.searchPath()),
		steps:    p.steps(c),
		unlisted: slices.Concat(c.readOnly, p.system.python.parts),
		disks:    []string{"/"},
		cgroup:   group.lock,
		sink:     c.sink,
		watched:  c.watched(),
		release:  release,
	})
	return box, explainUnreadable(err, c)
}

func (p *namespaceProvider) steps(c contents) []helper.Frame {
	steps := slices.Clone(p.system.hostMounts)
	var programs []string
	for _, name := range slices.Sorted(maps.Keys(c.programs)) {
		programs = append(programs, isolatedProgram(name))
		steps = append(steps, frame(helper.OpCloneMount, c.programs[name], isolatedProgram(name), ""))
	}
	if p.asRoot {
		steps = append(steps, frame(helper.OpSetUser, strconv.Itoa(insideID)))
	}
	tmpfs := fmt.Sprintf("%s,nr_inodes=%d", p.limits.tmpfsOptions(), p.limits.inodes())
	writable := slices.Concat([]string{"/dev/shm"}, slices.Sorted(maps.Values(isolatedAreas)), c.pinned)
	mountPoints := slices.Concat(writable, c.readOnly)
	steps = slices.Concat(steps, []helper.Frame{frame(helper.OpNewRoot, tmpfs, hostname)}, p.system.layout,
		stepsFor(helper.OpMkdir, mountPoints...), writeSteps(c.writable, 0), writeSteps(c.fixed, 0))
	// A folder mounted on itself stays writable when the root is made read-only.
	for _, dir := range mountPoints {
		steps = append(steps, frame(helper.OpBind, dir, dir))
	}
	if c.sink {
		for _, family := range addressFamilies {
			steps = append(steps, family.sinkStep())
		}
	}
	confine := frame(helper.OpConfine, p.filter, strconv.Itoa(p.limits.tasks+taskSlack))
	return slices.Concat(
		steps,
		stepsFor(helper.OpReadOnly, c.readOnly...),
		stepsFor(helper.OpReadOnly, p.system.readOnly...),
		[]helper.Frame{frame(helper.OpReadOnly, "/"), confine},
		stepsFor(helper.OpRequire, programs...),
	)
}

// explainUnreadable names the fix for a program that the box's user cannot read.
func explainUnreadable(err error, c contents) error {
	if !errors.Is(err, syscall.EACCES) {
		return err
	}
	for name, host := range c.programs {
		if strings.Contains(err.Error(), "read "+isolatedProgram(name)+":") {
			return fault.Inputf("the sandbox's user cannot read the program %s", name).
				At(host, 0).
				WithFix("run chmod -R a+rX %s", host)
		}
	}
	return err
}
