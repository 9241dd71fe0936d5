package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"guardsmith/internal/trial/sandbox/helper"
)

var (
	systemFolders = []string{"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64"}
	// systemSettings are the parts of /etc that programs need, and that say
	// nothing of the machine or its users.
	systemSettings = []string{
		"/etc/alternatives", "/etc/ld.so.cache", "/etc/fonts", "/etc/mime.types", "/etc/os-release",
		"/etc/protocols", "/etc/services", "/etc/ssl/certs", "/etc/pki/tls/certs", "/etc/pki/ca-trust/extracted",
	}
	devices = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"}
	// privateFolders are where people keep their own things among the system's.
	privateFolders = []string{"/usr/src", "/usr/local/src", "/usr/local/etc", "/usr/local/var"}
	// privateKernelFiles tell of the host, whatever the namespace.
	privateKernelFiles = []string{"/proc/cmdline", "/proc/keys"}
)

// accountFiles are written into every isolated box.
func accountFiles(uid, gid int) map[string]File {
	return map[string]File{
		"/etc/passwd": {Data: fmt.Appendf(nil, "root:x:0:0::/root:/bin/bash\nagent:x:%d:%d::%s:/bin/bash\nnobody:x:65534:65534::/:/bin/false\n", uid, gid, isolatedAreas[Home])},
		"/etc/group":  {Data: fmt.Appendf(nil, "root:x:0:\nagent:x:%d:\nnogroup:x:65534:\n", gid)},
		"/etc/hosts":  {Data: []byte("127.0.0.1 localhost " + hostname + "\n")},

		"/etc/hostname":      {Data: []byte(hostname + "\n")},
		"/etc/nsswitch.conf": {Data: []byte("passwd: files\ngroup: files\nhosts: files\n")},
	}
}

// systemView is what every namespace box sees of the host, as the helper's steps.
type systemView struct {
	python python
	// captures come before the new root, and furnishings after it.
	captures, furnishings []helper.Frame
	// covered are the folders that an empty one hides.
	covered []string
}

func viewSystem(installed python, scratch string) systemView {
	installed.parts = slices.DeleteFunc(slices.Clone(installed.parts), func(part string) bool { return under(part, systemFolders...) })
	v := systemView{python: installed, furnishings: writeSteps(accountFiles(insideID, insideID), 0)}
	for _, dir := range systemFolders {
		if target, err := os.Readlink(dir); err == nil {
			v.furnish(helper.OpSymlink, target, dir)
		} else {
			v.capture(dir, "")
		}
	}
	// Python keeps its host path, which is built into its libraries and scripts.
	for _, name := range slices.Concat(systemSettings, installed.parts) {
		v.capture(name, "")
	}
	for _, name := range devices {
		v.capture(name, "device")
	}
	v.furnish(helper.OpSymlink, "pts/ptmx", "/dev/ptmx")
	v.furnish(helper.OpSymlink, "/proc/self/fd", "/dev/fd")
	for fd, name := range []string{"stdin", "stdout", "stderr"} {
		v.furnish(helper.OpSymlink, fmt.Sprint("/proc/self/fd/", fd), "/dev/"+name)
	}
	for _, name := range privateKernelFiles {
		if exists(name) {
			v.furnish(helper.OpBind, "/dev/null", name)
		}
	}
	v.coverPrivateFolders(scratch)
	return v
}

func (v *systemView) capture(name, device string) {
	if exists(name) {
		v.captures = append(v.captures, frame(helper.OpCapture, name, name, device))
	}
}

func (v *systemView) furnish(op helper.Op, args ...string) {
	v.furnishings = append(v.furnishings, frame(op, args...))
}

// coverPrivateFolders also hides the worker's own folders, if they lie under /usr.
func (v *systemView) coverPrivateFolders(scratch string) {
	const empty = "/var/empty"
	v.furnish(helper.OpMkdir, empty)
	home, _ := os.UserHomeDir()
	working, _ := os.Getwd()
	programs := []string{"/usr/bin", "/usr/sbin", "/usr/lib", "/usr/lib64", "/usr/share", "/usr/local/bin", "/usr/local/lib"}
	for _, dir := range slices.Concat(privateFolders, []string{home, working, scratch}) {
		dir, err := filepath.EvalSymlinks(dir)
		if err != nil || !under(dir, "/usr") || under(dir, v.covered...) ||
			slices.ContainsFunc(programs, func(needed string) bool { return under(needed, dir) }) {
			continue
		}
		v.covered = slices.DeleteFunc(v.covered, func(inner string) bool { return under(inner, dir) })
		v.covered = append(v.covered, dir)
	}
	for _, dir := range v.covered {
		v.furnish(helper.OpBind, empty, dir)
	}
}
