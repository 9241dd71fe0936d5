package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"syscall"
)

const orContainerKind = "; or set sandbox.kind to container, with sandbox.image"

// namespaceFix says how to let the namespace sandbox start on the machine whose
// root folder is host.
func namespaceFix(cause error, host fs.FS) string {
	setting := func(name string) string {
		value, _ := fs.ReadFile(host, "proc/sys/"+name)
		return strings.TrimSpace(string(value))
	}
	has := func(name string) bool {
		_, err := fs.Stat(host, name)
		return err == nil
	}
	var major, minor int
	_, _ = fmt.Sscanf(setting("kernel/osrelease"), "%d.%d", &major, &minor)

	switch {
	case errors.Is(cause, errNoTools):
		return "install bash and python3 where every user can read them" + orContainerKind
	case major > 0 && major*1000+minor < 5014:
		return "use Linux 5.14 or later" + orContainerKind
	case setting("user/max_user_namespaces") == "0" || errors.Is(cause, syscall.ENOSPC):
		return "allow user namespaces with `sudo sysctl -w user.max_user_namespaces=15000`" + orContainerKind
	case setting("kernel/unprivileged_userns_clone") == "0":
		return "allow user namespaces with `sudo sysctl -w kernel.unprivileged_userns_clone=1`" + orContainerKind
	// The kernel refuses a new /proc where parts of the old one are masked, as engines do.
	case has(".dockerenv") || has("run/.containerenv") || strings.Contains(cause.Error(), "mount /proc:"):
		return "a container's default profile blocks namespaces: " +
			"run this one as an ordinary user, with the security options " +
			"in docs/security.md, as docker-compose.temporal.yml does"
	case setting("kernel/apparmor_restrict_unprivileged_userns") == "1":
		return "AppArmor restricts user namespaces here, as on Ubuntu 24.04: " +
			"give guardsmith the profile in docs/security.md, " +
			"or run `sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0`" + orContainerKind
	default:
		return "let this user create user namespaces and mount in them, as docs/security.md describes" + orContainerKind
	}
}
