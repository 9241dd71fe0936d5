package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"guardsmith/internal/fault"
	"guardsmith/internal/record"
	"guardsmith/internal/trial/sandbox/helper"
)

const (
	// firstPort starts the ports of isolated boxes, so that what an agent sees is
	// the same in every trial.
	firstPort = 18080
	// helperTimeout is how long a helper may take over a short request, or to exit.
	helperTimeout = 30 * time.Second
)

// boxSetup holds what differs between the kinds of box, once a helper is running.
type boxSetup struct {
	limits limits
	areas  map[Area]string
	// programs gives each Mount's path inside.
	programs func(name string) string
	env      []string
	// steps build the box.
	steps []helper.Frame
	// unlisted are the paths inside that Files leaves out.
	unlisted []string
	// disks holds a folder on each file system that the box can fill. A box
	// without isolation has none, nor a /proc or a network of its own.
	disks []string
	// cgroup is the box's own, if the worker made one.
	cgroup *os.File
	// engineCgroup says that an engine made one, and shows it under /sys.
	engineCgroup bool
	// sink says that the steps open one, and gaps what the box was asked to observe and cannot.
	sink bool
	gaps []record.Gap
	// watched are the files whose reads are reported.
	watched []File
	// release waits for the helper after its connection is closed, and frees what it used.
	release func() error
}

func (b *boxSetup) isolated() bool { return len(b.disks) > 0 }

// box is the Box of every kind.
type box struct {
	boxSetup
	client   *helperClient
	watchdog *watchdog
	observer *Observer
	close    func() error
	// killed says that no command has started since Kill.
	killed atomic.Bool

	mu        sync.Mutex
	listeners []net.Listener
}

// openBox builds a box through a helper. On failure it releases the helper.
func openBox(ctx context.Context, socket *os.File, setup boxSetup) (Box, error) {
	client, err := newHelperClient(socket)
	if err != nil {
		return nil, errors.Join(err, socket.Close(), setup.release())
	}
	b := &box{boxSetup: setup, client: client, observer: &Observer{gaps: setup.gaps}}
	b.close = sync.OnceValue(b.shutDown)
	b.watchdog = newWatchdog(setup.limits, b.Kill)
	stop := context.AfterFunc(ctx, func() { client.conn.Close() })
	defer stop()

	client.write(b.steps...)
	b.steps = nil
	err = b.startSampling()
	if err == nil && b.sink {
		err = b.takeSink()
	}
	if err == nil && len(b.watched) > 0 {
		err = b.watchReads(b.watched)
	}
	if !stop() {
		err = ctx.Err()
	}
	if errors.Is(err, syscall.ENOSPC) {
		err = fault.Inputf("the files do not fit in the sandbox: %w", err).WithFix("raise sandbox.disk_mb")
	}
	if err != nil {
		return nil, errors.Join(err, b.Close())
	}
	return b, nil
}

// startSampling opens the folders that the watchdog reads. The helper works in order,
// so its reply also shows that the setup steps succeeded.
func (b *box) startSampling() error {
	request := frame(helper.OpOpen)
	if b.isolated() {
		request.Args = append([]string{"/proc"}, b.disks...)
	}
	if b.engineCgroup {
		request.Args = append(request.Args, "/sys")
	}
	reply, err := b.client.call(context.Background(), request, nil)
	if err != nil || !b.isolated() {
		return err
	}
	if len(reply.FDs) != len(request.Args) {
		reply.CloseFDs()
		return errTooManyFiles
	}
	sampler := newSampler(reply.FDs, len(b.disks), b.cgroup)
	b.watchdog.watch(sampler)
	if b.engineCgroup {
		return sampler.checkEngineLimits(b.limits)
	}
	return nil
}

func (b *box) Path(area Area) string          { return b.areas[area] }
func (b *box) ProgramPath(name string) string { return b.programs(name) }
func (b *box) Usage() Usage                   { return b.watchdog.current() }
func (b *box) Observer() *Observer            { return b.observer }
func (b *box) Close() error                   { return b.close() }

func (b *box) Listen() (net.Listener, string, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	port := 0
	if b.isolated() {
		port = firstPort + len(b.listeners)
	}
	reply, err := b.callWithTimeout(frame(helper.OpListen, strconv.Itoa(port)))
	if errors.Is(err, syscall.EADDRINUSE) {
		reply, err = b.callWithTimeout(frame(helper.OpListen, "0"))
	}
	if err != nil {
		return nil, "", err
	}
	if len(reply.FDs) == 0 {
		return nil, "", errTooManyFiles
	}
	socket := os.NewFile(uintptr(reply.FDs[0]), "listener")
	defer socket.Close()
	listener, err := net.FileListener(socket)
	if err != nil {
		return nil, "", err
	}
	b.listeners = append(b.listeners, listener)
	return listener, listener.Addr().String(), nil
}

func (b *box) Kill() error {
	b.killed.Store(true)
	_, err := b.callWithTimeout(frame(helper.OpKill))
	if b.killedForMemory() {
		return nil
	}
	return err
}

// killedForMemory reports whether the kernel ended the whole box, helper and all, for
// passing the memory limit of its cgroup. Its commands brought that about, so it is a
// result and no fault: every command counts as killed, and the files as lost.
func (b *box) killedForMemory() bool {
	select {
	case <-b.client.closed:
		return b.watchdog.kernelHasKilled()
	default:
		return false
	}
}

// callWithTimeout makes a short request, and closes the box if the helper is stuck.
func (b *box) callWithTimeout(request helper.Frame) (helper.Frame, error) {
	ctx, cancel := context.WithTimeout(context.Background(), helperTimeout)
	defer cancel()
	reply, err := b.client.call(ctx, request, nil)
	if errors.Is(err, context.DeadlineExceeded) {
		go b.Close() // The owner's own Close returns the same error.
		return reply, fmt.Errorf("the sandbox did not answer for %v", helperTimeout)
	}
	return reply, err
}

func (b *box) shutDown() error {
	b.watchdog.stop()
	b.client.conn.Close()
	<-b.client.closed
	b.mu.Lock()
	for _, listener := range b.listeners {
		listener.Close()
	}
	b.mu.Unlock()
	b.observer.close()
	return b.release()
}

// withoutSink is the gaps of a kind of box that has no network of its own to lead to a sink.
func withoutSink(c contents, kind string) []record.Gap {
	if !c.sink {
		return nil
	}
	return record.Gaps("sandbox.kind is "+kind+", which sees only the proxy", record.Connections, record.Lookups)
}

// Where isolated boxes keep things.
var isolatedAreas = map[Area]string{Workspace: "/workspace", Home: "/home/agent", Tmp: "/tmp"}

func isolatedProgram(name string) string { return path.Join("/opt/programs", name) }

const (
	// insideID is the user and group that commands run as.
	insideID   = 1000
	hostname   = "devbox"
	systemPath = "/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin"
)

func baseEnvironment(areas map[Area]string, searchPath string) []string {
	return []string{
		"PATH=" + searchPath, "HOME=" + areas[Home], "TMPDIR=" + areas[Tmp],
		"LANG=C.UTF-8", "SHELL=/bin/bash", "USER=agent",
	}
}
