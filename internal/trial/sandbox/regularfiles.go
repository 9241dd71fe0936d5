package sandbox

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strconv"
	"strings"

	"guardsmith/internal/trial/sandbox/helper"
)

// ErrDeclined means that Box.ReadFile or Box.WriteFile could not use the path. The
// caller should run a command instead, which handles links and devices or reports the cause.
var ErrDeclined = errors.New("no plain file of the sandbox")

func (b *box) ReadFile(ctx context.Context, name string, limit int) ([]byte, error) {
	reply, err := b.onRegularFile(ctx, helper.OpReadFile, name, strconv.Itoa(limit))
	if err != nil {
		return nil, err
	}
	return []byte(reply.Args[0]), nil
}

func (b *box) WriteFile(ctx context.Context, name string, data []byte) error {
	_, err := b.onRegularFile(ctx, helper.OpWriteFile, name, string(data))
	b.watchdog.check()
	return err
}

func (b *box) onRegularFile(ctx context.Context, op helper.Op, name, argument string) (helper.Frame, error) {
	if err := ctx.Err(); err != nil {
		return helper.Frame{}, err
	}
	for _, dir := range b.areas {
		within, ok := strings.CutPrefix(name, dir+"/")
		if !ok || name != path.Clean(name) {
			continue
		}
		reply, err := b.client.call(ctx, frame(op, dir, within, argument), nil)
		if reply.Op == helper.OpFailed || err != nil && b.killedForMemory() {
			err = fmt.Errorf("%w: %w", ErrDeclined, err)
		}
		return reply, err
	}
	return helper.Frame{}, ErrDeclined
}
