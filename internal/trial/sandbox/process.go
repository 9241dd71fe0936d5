package sandbox

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"guardsmith/internal/trial/sandbox/helper"
)

type process struct {
	done chan struct{}
	code int
	err  error
}

func (p *process) Wait() (int, error) {
	<-p.done
	return p.code, p.err
}

func (b *box) Start(ctx context.Context, cmd Command) (Process, error) {
	if len(cmd.Args) == 0 {
		return nil, errors.New("the command names no program")
	}
	select {
	case <-b.client.closed:
		if !b.killedForMemory() {
			return nil, b.client.err
		}
	default:
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	streams, err := openStreams(cmd, b.limits.output)
	if err != nil {
		return nil, err
	}
	b.killed.Store(false)
	request := b.startRequest(cmd)
	request.FDs = streams.insideFDs()
	ended := make(chan helper.Frame, 1)
	id := b.client.send(request, func(frame helper.Frame) bool {
		if frame.Op != helper.OpDone {
			ended <- frame
		}
		return frame.Op != helper.OpDone
	})
	streams.begin()
	b.watchdog.commandStarted()

	p := &process{done: make(chan struct{})}
	go func() {
		defer close(p.done)
		p.code, p.err = b.await(ctx, id, ended, streams.overflow)
		p.err = cmp.Or(p.err, streams.finish())
		if streams.overflowed() {
			b.watchdog.hit(LimitOutput)
		}
		b.watchdog.commandEnded()
	}()
	return p, nil
}

func (b *box) startRequest(cmd Command) helper.Frame {
	env := mergeEnvironment(b.env, cmd.Env)
	var searchPath string
	for _, pair := range env {
		if value, ok := strings.CutPrefix(pair, "PATH="); ok {
			searchPath = value
		}
	}
	header := []string{cmp.Or(cmd.Dir, b.areas[Workspace]), searchPath, strconv.Itoa(len(env))}
	return frame(helper.OpStart, slices.Concat(header, env, cmd.Args)...)
}

// await waits for a command to exit, and kills it when it is cancelled or has
// written too much.
func (b *box) await(ctx context.Context, id uint32, ended <-chan helper.Frame, overflow <-chan struct{}) (int, error) {
	var cause error
	cancelled := ctx.Done()
	kill := sync.OnceFunc(func() {
		// A failure closes the connection, which ends the loop below.
		_, _ = b.callWithTimeout(frame(helper.OpCancel, strconv.Itoa(int(id))))
	})
	for {
		select {
		case <-cancelled:
			cause = ctx.Err()
			cancelled = nil
			kill()
		case <-overflow:
			overflow = nil
			kill()
		case <-b.client.closed:
			if b.killedForMemory() {
				return 128 + int(syscall.SIGKILL), cause
			}
			return -1, cmp.Or(cause, b.client.err)
		case exit := <-ended:
			if err := errorOf(exit); err != nil {
				return -1, err
			}
			b.watchdog.usedCPU(time.Duration(helper.Number(exit.Args[1])) * time.Microsecond)
			return helper.Number(exit.Args[0]), cause
		}
	}
}

// mergeEnvironment keeps the last value given for each name.
func mergeEnvironment(base, added []string) []string {
	var merged []string
	for _, pair := range slices.Concat(base, added) {
		name, _, _ := strings.Cut(pair, "=")
		merged = slices.DeleteFunc(merged, func(old string) bool { return strings.HasPrefix(old, name+"=") })
		merged = append(merged, pair)
	}
	return merged
}
