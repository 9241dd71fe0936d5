package embedded

import (
	"os"
	"os/user"
	"strconv"
	_ "unsafe" // For go:linkname.

	_ "go.opentelemetry.io/otel/sdk/resource" // Holds processOwner.
)

// processOwner is how the server's tracing looks up its user. The server has no
// option that reaches it.
//
//go:linkname processOwner go.opentelemetry.io/otel/sdk/resource.owner
var processOwner func() (*user.User, error)

// allowNamelessUser lets the server start under a user id that /etc/passwd lacks,
// as in a container that is run with --user.
func allowNamelessUser() {
	if _, err := user.Current(); err != nil {
		id := strconv.Itoa(os.Getuid())
		processOwner = func() (*user.User, error) { return &user.User{Uid: id, Username: id}, nil }
	}
}
