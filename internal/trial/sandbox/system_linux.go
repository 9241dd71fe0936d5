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
	// maskedProc tell of the host, whatever the namespace, and readOnlyProc change it.
	// They are those that Docker has runc mask or make read-only, and /proc/cmdline.
	maskedProc = []string{
		"/proc/acpi", "/proc/asound", "/proc/cmdline", "/proc/interrupts", "/proc/kcore", "/proc/keys", "/proc/latency_stats",
		"/proc/sched_debug", "/proc/scsi", "/proc/timer_list", "/proc/timer_stats",
	}
	readOnlyProc = []string{"/proc/bus", "/proc/fs", "/proc/irq", "/proc/sys", "/proc/sysrq-trigger"}
)

// emptyFolder is mounted over each folder that a box must not see.
const emptyFolder = "/var/empty"

// accountFiles are written into every isolated box.
func accountFiles(uid, gid int) map[string]File {
	const passwd = "root:x:0:0::/root:/bin/bash\n" +
		"agent:x:%d:%d::%s:/bin/bash\n" +
		"nobody:x:65534:65534::/:/bin/false\n"
	return map[string]File{
		"/etc/passwd": {Data: fmt.Appendf(nil, passwd, uid, gid, isolatedAreas[Home])},
		"/etc/group":  {Data: fmt.Appendf(nil, "root:x:0:\nagent:x:%d:\nnogroup:x:65534:\n", gid)},
		"/etc/hosts":  {Data: []byte("127.0.0.1 localhost " + hostname + "\n")},

		"/etc/hostname":      {Data: []byte(hostname + "\n")},
		"/etc/nsswitch.conf": {Data: []byte("passwd: files\ngroup: files\nhosts: files dns\n")},
		"/etc/resolv.conf":   {Data: []byte("nameserver 127.0.0.1\n")},
	}
}

// systemView is what every namespace box sees of the host, as the helper's steps.
type systemView struct {
	python python
	// The hostMounts steps run before the new root is made, and the layout steps after it.
	hostMounts, layout []helper.Frame
	// readOnly are the mounts of the layout that are then made read-only.
	readOnly []string
}

func viewSystem(installed python, scratch string) systemView {
	installed.parts = slices.DeleteFunc(slices.Clone(installed.parts), func(part string) bool {
		return under(part, systemFolders...)
	})
	v := systemView{python: installed, layout: writeSteps(accountFiles(insideID, insideID), 0)}
	for _, dir := range systemFolders {
		target, err := os.Readlink(dir)
		if err == nil {
			v.addStep(helper.OpSymlink, target, dir)
		} else {
			v.cloneMount(dir, "")
		}
	}
	// Python keeps its host path, which is built into its libraries and scripts.
	for _, name := range slices.Concat(systemSettings, installed.parts) {
		v.cloneMount(name, "")
	}
	for _, name := range devices {
		v.cloneMount(name, "device")
	}
	v.addStep(helper.OpSymlink, "pts/ptmx", "/dev/ptmx")
	v.addStep(helper.OpSymlink, "/proc/self/fd", "/dev/fd")
	for fd, name := range []string{"stdin", "stdout", "stderr"} {
		v.addStep(helper.OpSymlink, fmt.Sprint("/proc/self/fd/", fd), "/dev/"+name)
	}
	v.addStep(helper.OpMkdir, emptyFolder)
	for _, name := range slices.Concat(maskedProc, foldersToMask(scratch)) {
		info, err := os.Stat(name)
		if err == nil && info.IsDir() {
			v.bindReadOnly(emptyFolder, name)
		} else if err == nil {
			v.addStep(helper.OpBind, "/dev/null", name)
		}
	}
	for _, name := range readOnlyProc {
		if exists(name) {
			v.bindReadOnly(name, name)
		}
	}
	return v
}

func (v *systemView) bindReadOnly(source, target string) {
	v.addStep(helper.OpBind, source, target)
	v.readOnly = append(v.readOnly, target)
}

func (v *systemView) cloneMount(name, device string) {
	if exists(name) {
		v.hostMounts = append(v.hostMounts, frame(helper.OpCloneMount, name, name, device))
	}
}

func (v *systemView) addStep(op helper.Op, args ...string) {
	v.layout = append(v.layout, frame(op, args...))
}

// foldersToMask returns the private folders under /usr, and the worker's own if they lie there.
func foldersToMask(scratch string) (masked []string) {
	home, _ := os.UserHomeDir()
	working, _ := os.Getwd()
	programs := []string{
		"/usr/bin", "/usr/sbin", "/usr/lib", "/usr/lib64", "/usr/share", "/usr/local/bin", "/usr/local/lib",
	}
	for _, dir := range slices.Concat(privateFolders, []string{home, working, scratch}) {
		dir, err := filepath.EvalSymlinks(dir)
		if err != nil || !under(dir, "/usr") {
			continue
		}
		holdsPrograms := slices.ContainsFunc(programs, func(needed string) bool { return under(needed, dir) })
		if holdsPrograms || under(dir, masked...) {
			continue
		}
		masked = slices.DeleteFunc(masked, func(inner string) bool { return under(inner, dir) })
		masked = append(masked, dir)
	}
	return masked
}
