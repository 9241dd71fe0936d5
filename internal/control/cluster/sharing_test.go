package cluster

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func hostAt(server Server) Host {
	return func(string) (Server, func() error, error) { return server, func() error { return nil }, nil }
}

func TestServeTakesOverFromATemporaryHostAndNoOther(t *testing.T) {
	dir := t.TempDir()
	follower, serve, secondServe := &Connection{dir: dir}, &Connection{dir: dir}, &Connection{dir: dir}
	require.NoError(t, follower.joinOrHost(t.Context(), hostAt(Server{Address: "follower", Temporary: true}), false))
	worker := &Connection{dir: dir}
	require.NoError(t, worker.joinOrHost(t.Context(), nil, false))
	require.False(t, follower.Lost())

	connected := make(chan error)
	go func() { connected <- serve.joinOrHost(t.Context(), hostAt(Server{Address: "serve"}), true) }()
	require.Eventually(t, follower.Lost, time.Minute, 10*time.Millisecond)
	require.NoError(t, follower.stop())
	require.NoError(t, <-connected)
	assert.True(t, serve.Hosting)
	assert.True(t, worker.Moved())

	require.NoError(t, secondServe.joinOrHost(t.Context(), hostAt(Server{Address: "second"}), true))
	assert.False(t, secondServe.Hosting)
	assert.False(t, serve.Lost())

	require.NoError(t, serve.stop())
	assert.True(t, secondServe.Lost())
	assert.False(t, secondServe.Moved(), "serve may come back on the same port")
}
