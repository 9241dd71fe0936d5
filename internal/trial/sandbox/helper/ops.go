//go:build unix

package helper

// Op says what a frame is. The comments list its arguments.
type Op byte

// Steps build a box. They have id 0 and no reply, unless one fails, which ends
// the helper.
const (
	OpMkdir      Op = iota + 1 // path
	OpWrite                    // path, mode, data
	OpSymlink                  // target, path
	OpRequire                  // a path that must be readable
	OpScratch                  // a folder to remove on exit
	OpCloneMount               // host path, path in the box, and "device" or ""
	OpSetUser                  // the user and group id to take
	OpNewRoot                  // tmpfs options, host name
	OpBind                     // source, target
	OpReadOnly                 // a mount to make read-only
	OpSink                     // address family, nftables batch, route messages; a failure waits for OpTakeSink
	OpConfine                  // seccomp program, most tasks or 0
)

// Requests are answered, under their id, by OpDone or OpFailed.
const (
	OpOpen      Op = iota + 32 // folders, which the reply carries
	OpListen                   // port or 0; the reply carries the socket
	OpStart                    // folder, PATH, count of variables, variables, arguments; carries three streams
	OpCancel                   // id of an OpStart
	OpKill                     //
	OpCollect                  // folder, most entries, most bytes, paths to skip
	OpReadFile                 // folder, path within it, most bytes; the reply has the data
	OpWriteFile                // folder, path within it, data
	OpTakeSink                 // address family; the reply carries the listener and the UDP socket, and has any failure
	OpWatch                    // inotify mask, files; the reply carries the descriptor, and has each file's watch
)

// The helper's frames.
const (
	OpDone   Op = iota + 64 //
	OpFailed                // message, errno
	// OpExited follows OpStart, maybe ahead of its OpDone.
	OpExited // exit code, CPU microseconds of all that has exited
	OpEntry  // path, file mode, size, link target, change time; precedes OpCollect's OpDone
	OpChunk  // the next bytes of the last entry; an empty one ends a file that was read whole
)

// OtherProtocols, given to OpTakeSink in place of an address family, asks for the seccomp filter's listener.
const OtherProtocols = "other"
