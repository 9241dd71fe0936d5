package cluster

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflowservice/v1"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"

	"guardsmith/internal/fault"
)

type anyNamespace struct {
	workflowservice.UnimplementedWorkflowServiceServer
}

func (anyNamespace) DescribeNamespace(
	context.Context, *workflowservice.DescribeNamespaceRequest,
) (*workflowservice.DescribeNamespaceResponse, error) {
	return &workflowservice.DescribeNamespaceResponse{}, nil
}

// serveMutualTLS starts a cluster that asks for a client's certificate. Its own serves as that too.
func serveMutualTLS(t *testing.T) (address, cert, key string) {
	source := httptest.NewTLSServer(nil)
	source.Close()
	pair := source.TLS.Certificates[0]
	private, err := x509.MarshalPKCS8PrivateKey(pair.PrivateKey)
	require.NoError(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	settings := &tls.Config{Certificates: []tls.Certificate{pair}, ClientAuth: tls.RequireAnyClientCert}
	server := grpc.NewServer(grpc.Creds(credentials.NewTLS(settings)))
	workflowservice.RegisterWorkflowServiceServer(server, anyNamespace{})
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return listener.Addr().String(),
		string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Certificate[0]})),
		string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}))
}

func TestAClusterIsNamedAsForTemporalsCLI(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("XDG_CONFIG_HOME", dir)
	write := func(name, content string) string {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
		return filepath.Join(dir, name)
	}
	connect := func(env map[string]string) (*Connection, error) {
		getenv := func(name string) string { return env[name] }
		return Connect(t.Context(), Options{Dir: dir, Getenv: getenv, Logger: zap.NewNop()})
	}
	address, cert, key := serveMutualTLS(t)
	certFile, keyFile := write("cert.pem", cert), write("key.pem", key)
	profile := fmt.Sprintf("[profile.default]\naddress = %q\nnamespace = \"lab\"\n", address)
	withTLS := profile + fmt.Sprintf("[profile.default.tls]\n"+
		"client_cert_path = %q\nclient_key_path = %q\nserver_ca_cert_path = %[1]q\n", certFile, keyFile)
	for name, env := range map[string]map[string]string{
		"the default profile": {"TEMPORAL_CONFIG_FILE": write("tls.toml", withTLS), "TEMPORAL_ADDRESS": ""},
		"paths": {
			"TEMPORAL_ADDRESS": address, "TEMPORAL_NAMESPACE": "lab",
			"TEMPORAL_TLS_CERT": certFile, "TEMPORAL_TLS_KEY": keyFile, "TEMPORAL_TLS_CA": certFile,
		},
		"a profile and contents": {
			"TEMPORAL_CONFIG_FILE":   write("plain.toml", profile),
			"TEMPORAL_TLS_CERT_DATA": cert, "TEMPORAL_TLS_KEY_DATA": key, "TEMPORAL_TLS_CA_DATA": cert,
		},
	} {
		connection, err := connect(env)
		require.NoError(t, err, name)
		require.Equal(t, []string{address, "lab"}, []string{connection.Address, connection.Namespace}, name)
		require.NoError(t, connection.Disconnect())
	}

	_, err := connect(map[string]string{"TEMPORAL_CONFIG_FILE": filepath.Join(dir, "misspelt.toml")})
	require.ErrorContains(t, err, "misspelt.toml")
	require.Equal(t, fault.Input, fault.ClassOf(err))
	_, err = connect(map[string]string{"TEMPORAL_CONFIG_FILE": write("other.toml", "[profile.other]\n")})
	require.ErrorIs(t, err, ErrNoServer, "a file with no default profile names no cluster")
}
