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

	"guardsmith/internal/fault"
)

// The host writes its address and then locks servingFile for as long as it serves.
// Without the lock, the address of a killed host could lead to another workspace's server.
const (
	addressFile = "address.json"
	servingFile = "serving.lock"
	// wantedFile is locked by a process that waits to take over from a temporary host.
	wantedFile = "wanted.lock"
)

func (c *Connection) joinOrHost(ctx context.Context, host Host, takeOver bool) error {
	wanted := flock.New(filepath.Join(c.dir, wantedFile))
	defer wanted.Close()
	return retry(ctx, startTimeout, func() error {
		server, serving := announced(c.dir)
		if serving && server.Temporary && takeOver {
			_, err := wanted.TryLock()
			stillHosted := fault.Inputf("another guardsmith command still hosts this workspace's Temporal server")
			return errors.Join(err, stillHosted.WithFix("end it, or try again when it has ended"))
		}
		if serving {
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
		}
		if err != nil {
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
	if !locked(filepath.Join(dir, servingFile)) {
		return Server{}, false
	}
	address, err := os.ReadFile(filepath.Join(dir, addressFile))
	serving = err == nil && json.Unmarshal(address, &server) == nil
	return server, serving
}

func locked(path string) bool {
	probe := flock.New(path)
	defer probe.Close()
	free, err := probe.TryRLock()
	return err == nil && !free
}

// Lost reports whether it is time to disconnect and connect again: the process that hosted
// the server has gone, or this one is a temporary host and another waits to take over.
func (c *Connection) Lost() bool {
	if c.Outside {
		return false
	}
	if c.Hosting {
		return c.Temporary && locked(filepath.Join(c.dir, wantedFile))
	}
	server, serving := announced(c.dir)
	return !serving || server != c.Server
}

// Moved reports whether the workspace's server now runs at another address.
func (c *Connection) Moved() bool {
	if c.Outside || c.Hosting {
		return false
	}
	server, serving := announced(c.dir)
	return serving && server.Address != c.Address
}
