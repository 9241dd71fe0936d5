package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/cenkalti/backoff/v5"
	"github.com/gofrs/flock"
)

// The host writes its address and then locks servingFile for as long as it serves.
// Without the lock, the address of a killed host could lead to another workspace's server.
const (
	addressFile = "address.json"
	servingFile = "serving.lock"
)

func (c *Connection) joinOrHost(ctx context.Context, host Host) error {
	return retry(ctx, startTimeout, func() error {
		if server, serving := announced(c.dir); serving {
			c.Server = server
			return nil
		}
		if host == nil {
			return backoff.Permanent(ErrNoServer)
		}
		server, stop, err := host(c.dir)
		if errors.Is(err, ErrHosted) {
			// The other process is still starting the server, or is just stopping it.
			return fmt.Errorf("%w in %s, and it does not come up", err, c.dir)
		} else if err != nil {
			return backoff.Permanent(err)
		}
		return backoff.Permanent(c.announce(server, stop))
	})
}

func (c *Connection) announce(server Server, stop func() error) error {
	serving := flock.New(filepath.Join(c.dir, servingFile))
	address, err := json.Marshal(server)
	if err == nil {
		err = os.WriteFile(filepath.Join(c.dir, addressFile), address, 0o600)
	}
	if err == nil {
		err = serving.Lock()
	}
	if err != nil {
		return errors.Join(err, stop())
	}
	c.Server, c.Hosting = server, true
	c.stop = func() error { return errors.Join(serving.Unlock(), stop()) }
	return nil
}

// announced returns the server that some process is hosting in a folder.
func announced(dir string) (server Server, serving bool) {
	probe := flock.New(filepath.Join(dir, servingFile))
	free, err := probe.TryRLock()
	if err != nil || free {
		_ = probe.Close()
		return Server{}, false
	}
	address, err := os.ReadFile(filepath.Join(dir, addressFile))
	serving = err == nil && json.Unmarshal(address, &server) == nil
	return server, serving
}

// Lost reports whether the process that hosted the server has gone, so that it is
// time to connect again.
func (c *Connection) Lost() bool {
	if c.Outside || c.Hosting {
		return false
	}
	server, serving := announced(c.dir)
	return !serving || server != c.Server
}
