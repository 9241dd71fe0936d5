package sandbox

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"guardsmith/config"
	"guardsmith/internal/fault"
)

// New returns the provider that cfg names, having tried a box of it. If none can
// start, the error is a fault.Input that names the fix. New also removes what
// dead workers left in scratchDir, which several workers may share.
func New(ctx context.Context, cfg config.Sandbox, scratchDir string) (Provider, error) {
	if min(cfg.MemoryMB, cfg.DiskMB, cfg.Processes, cfg.OutputMB) < 0 {
		return nil, fault.Inputf("a limit under sandbox is negative").WithFix("set it above 0")
	}
	scratchDir, err := filepath.Abs(cmp.Or(scratchDir, os.TempDir()))
	if err == nil {
		err = os.MkdirAll(scratchDir, 0o700)
	}
	if err == nil {
		scratchDir, err = filepath.EvalSymlinks(scratchDir)
	}
	if err != nil {
		return nil, fault.Inputf("the sandbox's scratch folder: %w", err).
			WithFix("choose a workspace that this user can write to")
	}
	var provider Provider
	switch cfg.Kind {
	case config.SandboxNamespace, "":
		provider, err = newNamespaceProvider(ctx, limitsOf(cfg), scratchDir)
	case config.SandboxContainer:
		provider, err = newContainerProvider(ctx, cfg, scratchDir)
	case config.SandboxNone:
		provider, err = newUnisolatedProvider(ctx, limitsOf(cfg), scratchDir)
	default:
		err = fault.Inputf("sandbox.kind is %q", cfg.Kind).
			WithFix("set it to %s or %s", config.SandboxNamespace, config.SandboxContainer)
	}
	if err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	removeAbandoned(scratchDir)
	return provider, nil
}

// Warning says what a provider's boxes cannot bound on this machine, with the fix.
// It is nil if they keep every limit.
func Warning(provider Provider) error {
	if limited, ok := provider.(interface{ warning() error }); ok {
		return limited.warning()
	}
	return nil
}

// limits bound one box. Sizes are in bytes, and tasks are processes and threads.
type limits struct {
	memory, disk, output int64
	tasks                int
}

const (
	// taskSlack lifts the kernel's bound on tasks above the watchdog's, to make
	// room for the helper's threads and to let the watchdog see the breach.
	taskSlack = 32
	// diskSlack allows for the sizes of files being rounded up to pages.
	diskSlack = 1 << 20
	// helperMemory is the room for the helper in a box's cgroup.
	helperMemory = 64 << 20
)

func limitsOf(cfg config.Sandbox) limits {
	return limits{
		memory: int64(cmp.Or(cfg.MemoryMB, 4096)) << 20,
		disk:   int64(cmp.Or(cfg.DiskMB, 1024)) << 20,
		output: int64(cmp.Or(cfg.OutputMB, 64)) << 20,
		tasks:  cmp.Or(cfg.Processes, 512),
	}
}

// kernelMemory is the limit of a box's cgroup. It is above the watchdog's limit,
// because it also counts the helper, the tmpfs and the kernel's own buffers.
func (l limits) kernelMemory() int64 { return l.memory + l.disk + helperMemory }

// inodes bounds the kernel memory that empty files can take.
func (l limits) inodes() int64 { return l.disk>>12 + 16384 }

// tmpfsOptions size a file system that a box can write to.
func (l limits) tmpfsOptions() string { return fmt.Sprintf("mode=755,size=%d", l.disk) }

// errNoTools is a box that started, but cannot run what tasks and graders need.
var errNoTools = errors.New("bash and python3 must both run in the sandbox")

// tryBox opens a box and runs bash and python3 in it.
func tryBox(ctx context.Context, provider Provider) error {
	box, err := provider.Open(ctx, Spec{})
	if err != nil {
		return err
	}
	var output bytes.Buffer
	code, err := Run(
		ctx,
		box,
		Command{Args: []string{"bash", "-c", "python3 -S -c pass"}, Stdout: &output, Stderr: &output},
	)
	if err == nil && code != 0 {
		err = fmt.Errorf("%w: exit code %d: %s", errNoTools, code, strings.TrimSpace(output.String()))
	}
	return errors.Join(err, box.Close())
}
