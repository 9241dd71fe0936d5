//go:build unix

package helper

import (
	"errors"
	"os"
	"path"
	"strconv"
	"sync"
	"syscall"
)

const (
	accessExecute = 1
	accessRead    = 4
)

// children starts, reaps and kills a box's processes.
type children struct {
	conn *Conn
	// isInit is true where the helper is process 1, so that every other process
	// it can see is the box's. Otherwise it signals only its own process groups.
	isInit bool

	mu      sync.Mutex
	changed sync.Cond
	// starts counts the commands started. reaped is its value when there was last no child.
	starts, reaped int
	running        map[int]uint32 // request ids by process id
	groups         map[int]uint32 // the same for groups that may have members
}

func newChildren(conn *Conn) *children {
	c := &children{conn: conn, isInit: os.Getpid() == 1, running: map[int]uint32{}, groups: map[int]uint32{}}
	c.changed.L = &c.mu
	go c.reap()
	return c
}

func (c *children) start(request Frame) error {
	dir := request.Args[0]
	searchPath := request.Args[1]
	rest := request.Args[3:]
	env := rest[:Number(request.Args[2])]
	args := rest[Number(request.Args[2]):]
	if len(request.FDs) != 3 {
		return errMalformed
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.isInit {
		markDescendants(request.ID)
	}
	var pid int
	restoreOOMScore := raiseOOMScore()
	subject, err := dir, syscall.Access(dir, accessExecute)
	if err == nil {
		subject = args[0]
		pid, err = forkExec(args, searchPath, &syscall.ProcAttr{
			Dir:   dir,
			Env:   env,
			Files: []uintptr{uintptr(request.FDs[0]), uintptr(request.FDs[1]), uintptr(request.FDs[2])},
			Sys:   &syscall.SysProcAttr{Setsid: true},
		})
	}
	restoreOOMScore()
	if err != nil {
		// What ran earlier may be the cause, so this is a result and not a fault.
		code := 126
		if errors.Is(err, syscall.ENOENT) {
			code = 127
		}
		_, _ = syscall.Write(request.FDs[2], []byte(subject[:min(len(subject), 1024)]+": "+err.Error()+"\n"))
		return c.report(request.ID, code)
	}
	c.running[pid], c.groups[pid] = request.ID, request.ID
	c.starts++
	c.changed.Broadcast()
	return nil
}

func forkExec(args []string, searchPath string, attr *syscall.ProcAttr) (int, error) {
	if path.Base(args[0]) != args[0] {
		return syscall.ForkExec(args[0], args, attr)
	}
	from := 0
	for i, char := range searchPath + ":" {
		if char != ':' {
			continue
		}
		program := path.Join(searchPath[from:i], args[0])
		from = i + 1
		info, err := os.Stat(program)
		isExecutable := err == nil && !info.IsDir() && info.Mode()&0o111 != 0
		if isExecutable && path.IsAbs(program) {
			return syscall.ForkExec(program, args, attr)
		}
	}
	return 0, syscall.ENOENT
}

// reap waits for every child, adopted orphans too, and reports the commands.
func (c *children) reap() {
	c.mu.Lock()
	for {
		for c.reaped == c.starts {
			c.changed.Wait()
		}
		starts := c.starts
		c.mu.Unlock()
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		c.mu.Lock()
		if errors.Is(err, syscall.ECHILD) {
			c.reaped = starts
			c.changed.Broadcast()
		}
		if id, ok := c.running[pid]; ok {
			delete(c.running, pid)
			code := status.ExitStatus()
			if status.Signaled() {
				code = 128 + int(status.Signal())
			}
			_ = c.report(id, code) // The main loop notices a worker that has gone.
		}
		c.forgetEmptyGroups()
	}
}

// forgetEmptyGroups keeps a reused id from being taken for one of ours.
func (c *children) forgetEmptyGroups() {
	for group := range c.groups {
		_, leads := c.running[group]
		if !leads && syscall.Kill(-group, 0) != nil {
			delete(c.groups, group)
		}
	}
}

func (c *children) report(id uint32, code int) error {
	var used syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_CHILDREN, &used); err != nil {
		return err
	}
	micros := (used.Utime.Nano() + used.Stime.Nano()) / 1000
	return c.conn.Send(Frame{Op: OpExited, ID: id, Args: []string{strconv.Itoa(code), strconv.FormatInt(micros, 10)}})
}

// cancel kills one command with its descendants.
func (c *children) cancel(id uint32) {
	c.mu.Lock()
	for group, owner := range c.groups {
		if owner == id {
			_ = syscall.Kill(-group, syscall.SIGKILL)
		}
	}
	c.mu.Unlock()
	if c.isInit {
		killMarked(id)
	}
}

// killAll returns when the helper has no child left.
func (c *children) killAll() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.isInit {
		// The kernel lets no fork slip past this one call.
		_ = syscall.Kill(-1, syscall.SIGKILL)
	}
	for group := range c.groups {
		_ = syscall.Kill(-group, syscall.SIGKILL)
	}
	clear(c.groups)
	for c.reaped != c.starts {
		c.changed.Wait()
	}
}
