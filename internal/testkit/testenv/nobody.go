package testenv

import (
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
)

// AskAsNobody sends a request to a test's own server from another account, and returns the start of the
// answer. Only root can become another account, so any other user's test is skipped.
func AskAsNobody(t testing.TB, address, request string) string {
	t.Helper()
	if os.Geteuid() != 0 {
		t.Skip("only root can connect as another account")
	}
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		t.Fatal(err)
	}
	const nobody = 65534
	const script = `exec 3<>"/dev/tcp/$0/$1" && cat >&3 && dd bs=4096 count=1 status=none <&3`
	client := exec.CommandContext(t.Context(), "bash", "-c", script, host, port)
	client.Dir = "/"
	client.Stdin = strings.NewReader(request)
	client.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	answer, err := client.CombinedOutput()
	if err != nil {
		t.Fatalf("connect to %s as another account: %v: %s", address, err, answer)
	}
	return string(answer)
}
