package sandbox

import (
	"encoding/binary"
	"runtime"
	"slices"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"

	"guardsmith/internal/fault"
)

// forbiddenCalls change the box, look into other processes, or open parts of the
// kernel that no task needs.
var forbiddenCalls = []uint32{
	unix.SYS_MOUNT, unix.SYS_UMOUNT2, unix.SYS_PIVOT_ROOT, unix.SYS_CHROOT, unix.SYS_SETNS,
	unix.SYS_OPEN_TREE, unix.SYS_MOVE_MOUNT, unix.SYS_MOUNT_SETATTR,
	unix.SYS_FSOPEN, unix.SYS_FSCONFIG, unix.SYS_FSMOUNT, unix.SYS_FSPICK,
	unix.SYS_NAME_TO_HANDLE_AT, unix.SYS_OPEN_BY_HANDLE_AT, unix.SYS_FANOTIFY_INIT,
	unix.SYS_PTRACE, unix.SYS_PROCESS_VM_READV, unix.SYS_PROCESS_VM_WRITEV,
	unix.SYS_PIDFD_GETFD, unix.SYS_PROCESS_MADVISE, unix.SYS_KCMP,
	unix.SYS_MOVE_PAGES, unix.SYS_MIGRATE_PAGES, unix.SYS_MBIND, unix.SYS_GET_MEMPOLICY, unix.SYS_SET_MEMPOLICY,
	unix.SYS_SET_MEMPOLICY_HOME_NODE,
	unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY, unix.SYS_KEYCTL,
	unix.SYS_BPF, unix.SYS_PERF_EVENT_OPEN, unix.SYS_USERFAULTFD, unix.SYS_SYSLOG,
	unix.SYS_INIT_MODULE, unix.SYS_FINIT_MODULE, unix.SYS_DELETE_MODULE, unix.SYS_KEXEC_LOAD, unix.SYS_REBOOT,
	unix.SYS_SWAPON, unix.SYS_SWAPOFF, unix.SYS_ACCT, unix.SYS_QUOTACTL, unix.SYS_QUOTACTL_FD, unix.SYS_VHANGUP,
	unix.SYS_SETTIMEOFDAY, unix.SYS_CLOCK_SETTIME, unix.SYS_SETHOSTNAME, unix.SYS_SETDOMAINNAME,
}

// absentCalls fail as on an older kernel, so that programs fall back on others.
var absentCalls = []uint32{
	// A filter cannot see what these are asked to do.
	unix.SYS_CLONE3, unix.SYS_IO_URING_SETUP, unix.SYS_IO_URING_ENTER, unix.SYS_IO_URING_REGISTER,
	// These hold memory that belongs to no process, which the watchdog would miss.
	unix.SYS_MEMFD_CREATE, sysMemfdSecret, unix.SYS_SHMGET, unix.SYS_MSGGET, unix.SYS_SEMGET,
}

// allowedPersonalities are Docker's: Linux and 32-bit Linux, each with or without
// UNAME26, and the query. The others weaken defences such as address randomisation.
var allowedPersonalities = []uint32{0x0, 0x8, 0x20000, 0x20008, 0xffffffff}

const (
	sysMemfdSecret = 447
	// lastReviewedCall is mseal. Calls added since, and the x32 ones, are absent.
	lastReviewedCall = 462

	namespaceFlags = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET |
		unix.CLONE_NEWIPC | unix.CLONE_NEWUTS | unix.CLONE_NEWCGROUP
)

var (
	auditArchitectures = map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}

	allow  = bpf.RetConstant{Val: unix.SECCOMP_RET_ALLOW}
	forbid = bpf.RetConstant{Val: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)}
	absent = bpf.RetConstant{Val: unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)}
	// unsupported makes a program that tries multipath TCP first fall back on TCP.
	unsupported = bpf.RetConstant{Val: unix.SECCOMP_RET_ERRNO | uint32(unix.EPROTONOSUPPORT)}
	// report holds a call until the worker has noted it and closed the filter's listener. Without a
	// listener the call is absent, so it is never made.
	report = bpf.RetConstant{Val: unix.SECCOMP_RET_USER_NOTIF}
)

// seccompFilter assembles the filter for this machine, as the kernel reads it.
func seccompFilter() (string, error) {
	architecture, known := auditArchitectures[runtime.GOARCH]
	if !known {
		return "", fault.Inputf("the sandbox has no seccomp filter for %s", runtime.GOARCH).
			WithFix("run trials on amd64 or arm64")
	}
	program, err := bpf.Assemble(seccompProgram(architecture))
	if err != nil {
		return "", err
	}
	filter, err := binary.Append(nil, binary.LittleEndian, program)
	return string(filter), err
}

func seccompProgram(architecture uint32) []bpf.Instruction {
	// These load from struct seccomp_data, whose arguments have two 32-bit halves.
	load := func(offset uint32) []bpf.Instruction {
		return []bpf.Instruction{bpf.LoadAbsolute{Off: offset, Size: 4}}
	}
	low := func(argument uint32) []bpf.Instruction { return load(16 + 8*argument) }
	high := func(argument uint32) []bpf.Instruction { return load(20 + 8*argument) }

	program := slices.Concat(
		load(4), when(bpf.JumpNotEqual, architecture, absent),
		load(0), when(bpf.JumpGreaterThan, lastReviewedCall, absent),
	)
	for _, call := range forbiddenCalls {
		program = append(program, when(bpf.JumpEqual, call, forbid)...)
	}
	for _, call := range absentCalls {
		program = append(program, when(bpf.JumpEqual, call, absent)...)
	}
	// Only TCP and UDP are led to the sink, so no other IP protocol may be sent. The last
	// four bits of a socket's type name it, and the others are flags.
	socketType := append(low(1), bpf.ALUOpConstant{Op: bpf.ALUOpAnd, Val: 0xf})
	protocols := slices.Concat(
		socketType, when(bpf.JumpGreaterThan, unix.SOCK_DGRAM, report),
		low(2), when(bpf.JumpEqual, 0, allow),
		when(bpf.JumpEqual, unix.IPPROTO_TCP, allow), when(bpf.JumpEqual, unix.IPPROTO_UDP, allow),
		when(bpf.JumpEqual, unix.IPPROTO_MPTCP, unsupported),
		[]bpf.Instruction{report},
	)
	// Other families, such as AF_VSOCK, are not bound by a network namespace.
	socketFamilies := slices.Concat(
		low(0), when(bpf.JumpEqual, unix.AF_UNIX, allow),
		when(bpf.JumpEqual, unix.AF_INET, protocols...), when(bpf.JumpEqual, unix.AF_INET6, protocols...),
		when(bpf.JumpEqual, unix.AF_PACKET, report),
		when(bpf.JumpNotEqual, unix.AF_NETLINK, forbid),
		low(2), when(bpf.JumpNotEqual, unix.NETLINK_ROUTE, forbid),
	)
	personalities := low(0)
	for _, persona := range allowedPersonalities {
		personalities = append(personalities, when(bpf.JumpEqual, persona, allow)...)
	}
	return slices.Concat(program,
		check(unix.SYS_PERSONALITY, personalities, []bpf.Instruction{forbid}),
		check(unix.SYS_CLONE, low(0), when(bpf.JumpBitsSet, namespaceFlags, forbid)),
		check(unix.SYS_UNSHARE, low(0), when(bpf.JumpBitsSet, namespaceFlags|unix.CLONE_NEWTIME, forbid)),
		check(unix.SYS_SOCKET, socketFamilies),
		check(unix.SYS_SOCKETPAIR, socketFamilies),
		// Setting another process's limits would be a way to kill the helper.
		check(unix.SYS_PRLIMIT64, low(0), when(bpf.JumpEqual, 0, allow),
			low(2), when(bpf.JumpNotEqual, 0, forbid), high(2), when(bpf.JumpNotEqual, 0, forbid)),
		[]bpf.Instruction{allow},
	)
}

// when runs the body if the loaded value passes a test, and else skips it.
func when(test bpf.JumpTest, value uint32, body ...bpf.Instruction) []bpf.Instruction {
	return append([]bpf.Instruction{bpf.JumpIf{Cond: test, Val: value, SkipFalse: uint8(len(body))}}, body...)
}

// check allows a call unless one of the rules decides first.
func check(call uint32, rules ...[]bpf.Instruction) []bpf.Instruction {
	return when(bpf.JumpEqual, call, append(slices.Concat(rules...), allow)...)
}
