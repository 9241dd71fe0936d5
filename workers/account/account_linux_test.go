package account

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"guardsmith/internal/testkit/testenv"
)

func serve(t *testing.T, users string) string {
	allowed, err := Read(func(string) string { return users })
	require.NoError(t, err)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "welcome")
	}))
	server.Listener = allowed.Guard(server.Listener)
	server.Start()
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func TestItsOwnAccountIsAnswered(t *testing.T) {
	response, err := http.Get("http://" + serve(t, ""))
	require.NoError(t, err)
	defer response.Body.Close()
	assert.Equal(t, http.StatusOK, response.StatusCode)

	_, err = Read(func(string) string { return "no-such-account" })
	require.ErrorContains(t, err, Variable)
}

func TestAnotherAccountIsAnsweredOnlyIfNamed(t *testing.T) {
	const request = "GET / HTTP/1.0\r\n\r\n"
	for users, want := range map[string]string{
		"": "403 Forbidden", "1234": "403 Forbidden", "1234, 65534": "welcome", "nobody": "welcome", "all": "welcome",
	} {
		assert.Contains(t, testenv.AskAsNobody(t, serve(t, users), request), want, users)
	}
}

func TestAClientThatHasGoneIsNobodys(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	client, err := net.Dial("tcp", listener.Addr().String())
	require.NoError(t, err)
	require.NoError(t, client.Close())
	conn, err := listener.Accept()
	require.NoError(t, err)
	defer conn.Close()
	_, known := peerUID(conn)
	assert.False(t, known)
}

func BenchmarkPeerUID(b *testing.B) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(b, err)
	defer listener.Close()
	client, err := net.Dial("tcp", listener.Addr().String())
	require.NoError(b, err)
	defer client.Close()
	conn, err := listener.Accept()
	require.NoError(b, err)
	defer conn.Close()
	for b.Loop() {
		peerUID(conn)
	}
}
