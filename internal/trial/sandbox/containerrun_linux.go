package sandbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"guardsmith/internal/fault"
	"guardsmith/internal/trial/sandbox/helper"
)

// containerStartTimeout is how long an engine may take to start a container.
const containerStartTimeout = 2 * time.Minute

const (
	socketFolder = helperFolder + "/link"
	socketPath   = socketFolder + "/socket"
)

// container is one run of the engine.
type container struct {
	engine engine
	folder lockedDir
	client *exec.Cmd
	// exited is closed when the engine's client has exited, which it does after the container.
	exited chan struct{}
}

func (c *container) name() string { return filepath.Base(c.folder.dir) }

// start returns the helper's connection. Nothing else can make one: the socket
// is in a private folder, and is gone before any command runs.
func (c *container) start(ctx context.Context, args []string) (*os.File, error) {
	// The real path could be too long for a socket's address.
	address := fmt.Sprintf("/proc/self/fd/%d%s", c.folder.lock.Fd(), socketPath)
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: address})
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	log, err := os.Create(filepath.Join(c.folder.dir, "engine.log"))
	if err != nil {
		return nil, err
	}
	defer log.Close()
	client := exec.Command(c.engine.program, args...)
	client.Dir = c.folder.dir
	client.Stderr = log
	client.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	deadline := time.Now().Add(containerStartTimeout)
	if err := errors.Join(os.Chmod(address, 0o666), listener.SetDeadline(deadline)); err != nil {
		return nil, err
	}
	if err := client.Start(); err != nil {
		return nil, err
	}
	c.client = client
	c.exited = make(chan struct{})
	go func() {
		_ = client.Wait() // The log says more than the exit code.
		listener.Close()
		close(c.exited)
	}()
	defer context.AfterFunc(ctx, func() { listener.Close() })()

	conn, err := listener.AcceptUnix()
	if ctx.Err() != nil && err != nil {
		return nil, ctx.Err()
	}
	if err != nil {
		said, _ := os.ReadFile(log.Name())
		return nil, fmt.Errorf("%s did not start the container: %s", c.engine.program, bytes.TrimSpace(said))
	}
	defer conn.Close()
	return conn.File()
}

// release waits for the container, which ends when its helper's connection is closed.
func (c *container) release() error {
	if c.client != nil {
		select {
		case <-c.exited:
		case <-time.After(helperTimeout):
			c.engine.remove(c.name())
			_ = c.client.Process.Kill()
			<-c.exited
		}
	}
	return c.folder.remove()
}

// runArguments is the engine's command line for one box.
func (p *containerProvider) runArguments(name string, tmpfs []string, binds map[string]string) ([]string, error) {
	for _, mounted := range slices.Concat(tmpfs, slices.Collect(maps.Keys(binds)), slices.Collect(maps.Values(binds))) {
		if strings.ContainsAny(mounted, ",:\"\r\n") {
			return nil, fault.Inputf("a container cannot mount %q", mounted).
				WithFix("use a path without commas, colons, quotes or line breaks")
		}
	}
	args := []string{
		"run", "--rm", "--name=" + name, "--pull=never", "--log-driver=none", "--no-healthcheck", "--init=false",
		"--network=none", "--ipc=private", "--hostname=" + hostname, "--read-only", "--workdir=/",
		fmt.Sprintf("--user=%d:%d", unprivilegedID, unprivilegedID), "--cap-drop=ALL", "--security-opt=no-new-privileges",
		// SELinux would keep the helper from its socket, and relabelling would change the host's files.
		"--security-opt=label=disable",
		fmt.Sprint("--memory=", p.limits.kernelMemory()), fmt.Sprint("--memory-swap=", p.limits.kernelMemory()),
		fmt.Sprint("--pids-limit=", p.limits.tasks+taskSlack), fmt.Sprint("--shm-size=", p.limits.disk),
		"--entrypoint=" + p.helper.command[0],
	}
	owner := fmt.Sprintf("uid=%d,gid=%d,nr_inodes=%d", unprivilegedID, unprivilegedID, p.limits.inodes())
	if p.engine.podman {
		owner = "U,notmpcopyup"
		// Podman's own limits can be above what it is allowed to set.
		args = append(args, "--read-only-tmpfs=false", "--http-proxy=false", "--no-hosts", "--systemd=false",
			"--security-opt=mask="+strings.Join(maskedProc, ":"),
			ownLimit("nofile", unix.RLIMIT_NOFILE), ownLimit("nproc", unix.RLIMIT_NPROC))
	}
	for _, variable := range helper.Environment(socketPath) {
		args = append(args, "--env="+variable)
	}
	for _, dir := range tmpfs {
		args = append(args, fmt.Sprintf("--tmpfs=%s:rw,exec,nosuid,nodev,%s,%s", dir, p.limits.tmpfsOptions(), owner))
	}
	for _, inside := range slices.Sorted(maps.Keys(binds)) {
		args = append(args, fmt.Sprintf("--mount=type=bind,source=%s,target=%s,readonly", binds[inside], inside))
	}
	return slices.Concat(args, []string{p.image.ID}, p.helper.command[1:]), nil
}

// ownLimit passes one of the worker's hard limits on, up to the usual pid_max, to
// which podman lowers its own.
func ownLimit(name string, resource int) string {
	const most = 1 << 15
	limit := unix.Rlimit{Max: most}
	_ = unix.Getrlimit(resource, &limit)
	return fmt.Sprintf("--ulimit=%s=%d:%[2]d", name, min(limit.Max, most))
}
