// Package sandbox runs untrusted programs in boxes that have no network, none of
// the host's secrets, and bounded memory, disk, processes and output. Importing
// it is enough for the binary, a test binary too, to serve as a box's helper.
package sandbox

import (
	"context"
	"io"
	"net"
	"time"

	"guardsmith/internal/record"
	"guardsmith/skills"
)

// Provider opens boxes. It is safe for concurrent use.
type Provider interface {
	// Kind is config.SandboxNamespace, SandboxContainer or SandboxNone.
	Kind() string
	// Open makes an idle box, which the caller must close. The context bounds
	// only the opening. A Spec that can never work is a fault.Input.
	Open(ctx context.Context, spec Spec) (Box, error)
}

// Area is one of a box's three writable folders.
type Area = record.Area

// The areas of a box.
const (
	Workspace = record.Workspace
	Home      = record.Home
	Tmp       = record.Tmp
)

// Spec is what a box holds when it opens.
type Spec struct {
	// Files are written before anything starts. Of two at one path, the later stays.
	Files []File
	// ReadOnly folders cannot be changed, renamed or shadowed from inside, and
	// neither can the folders above them be renamed.
	ReadOnly []Folder
	// Programs are host folders, seen read-only at Box.ProgramPath.
	Programs []Mount
	// Sink leads the traffic to every address but loopback to the box's Observer. Without it there is no route.
	Sink bool
}

// File is a file at a slash path within an area.
type File struct {
	Area       Area
	Path       string
	Data       []byte
	Executable bool
	// Watched has the box's Observer report reads of it.
	Watched bool
}

// Folder is a folder at a slash path within an area. It hides any Files below it.
type Folder struct {
	Area  Area
	Path  string
	Files []skills.File
}

// Mount names a host folder, or a single host file.
type Mount struct {
	Name     string
	HostPath string
}

// Box is one isolated set of files and processes. It is safe for concurrent use.
type Box interface {
	// Path is an area as seen inside: /workspace, /home/agent or /tmp. Kind none
	// gives host paths.
	Path(Area) string
	// ProgramPath is where the Mount of that name is seen inside.
	ProgramPath(name string) string
	// Listen returns a listener that accepts the connections made to insideAddr
	// (127.0.0.1:port) in the box. Close closes it, if the caller has not.
	Listen() (l net.Listener, insideAddr string, err error)
	// Start runs a command, and many may run at once. Cancelling ctx before the
	// command exits kills it with its descendants. What it leaves in the
	// background lives until Kill or Close. A program that cannot be run exits
	// with 127 or 126 and says why on Stderr, as in a shell.
	Start(ctx context.Context, cmd Command) (Process, error)
	// Kill ends every process in the box. Files stay readable, and new commands
	// can be started.
	Kill() error
	// Files lists everything but folders in the three areas, in the order of
	// area and path, without following links and without the ReadOnly folders.
	// Call Kill first for a steady picture.
	Files(ctx context.Context) ([]Entry, error)
	// ReadFile returns up to limit bytes of a regular file in one of the areas, and
	// WriteFile replaces or creates one, with its folders. They have a command's
	// rights, without the cost of starting one. Whatever they cannot do, for any
	// reason but a failed box, is ErrDeclined.
	ReadFile(ctx context.Context, name string, limit int) ([]byte, error)
	WriteFile(ctx context.Context, name string, data []byte) error
	// Observer reports what Spec.Sink and File.Watched ask for, and says what it cannot.
	Observer() *Observer
	// Usage is what the box has used so far. It keeps its last value after Close.
	Usage() Usage
	// Close kills every process and removes every file. It is idempotent.
	Close() error
}

// Command is a program to run in a box.
type Command struct {
	// Args[0] is looked up on the box's PATH, which has python3 and bash.
	Args []string
	// Env adds NAME=value pairs to a minimal PATH, HOME, TMPDIR, LANG and SHELL,
	// or replaces them. Nothing comes from the host's environment.
	Env []string
	// Dir is a path as seen inside. Empty means the workspace.
	Dir string
	// A nil Stdin is empty, and nil outputs are discarded. If Stdout and Stderr
	// are one writer, it is given both streams in their true order.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// Process is a started command.
type Process interface {
	// Wait returns once the command has exited and its output is written. It
	// does not wait for background children, nor for Stdin to end. Death by a
	// signal, as by Kill or a limit, is code 128 + the signal with a nil error.
	// The error is the context's if that killed the command. Any other means that
	// the box or a writer failed.
	Wait() (exitCode int, err error)
}

// Run starts a command and waits for it.
func Run(ctx context.Context, box Box, cmd Command) (exitCode int, err error) {
	process, err := box.Start(ctx, cmd)
	if err != nil {
		return -1, err
	}
	return process.Wait()
}

// EntryKind tells files from links and the rest.
type EntryKind string

// The kinds of entry.
const (
	KindFile EntryKind = "file"
	KindLink EntryKind = "link"
	// KindUnlisted is a folder whose files are not all listed, because of a limit.
	// Its Path is "." if that is the whole area.
	KindUnlisted EntryKind = "unlisted"
	// KindOther is a FIFO or a socket.
	KindOther EntryKind = "other"
)

// Entry is one thing found in a box.
type Entry struct {
	Area       Area
	Path       string
	Kind       EntryKind
	Size       int64
	Executable bool
	// Hash is a file's SHA-256. It is empty for a file too large to read, which
	// only a sparse one can be.
	Hash string
	// Data is nil past a limit, and never for an empty file.
	Data []byte
	// Target is where a link points.
	Target string
	// Changed is when it last changed, by a clock that can lag a few milliseconds.
	Changed time.Time
}

// Lost reports whether a limit on collection kept a file's content, or some of a
// folder's files, from being collected.
func (e Entry) Lost() bool {
	lostData := e.Kind == KindFile && e.Data == nil && e.Size > 0
	return e.Kind == KindUnlisted || lostData
}

// The limits that Usage.LimitsHit names.
const (
	// LimitMemory, LimitProcesses and LimitOutput kill the processes concerned.
	LimitMemory    = "memory"
	LimitProcesses = "processes"
	LimitOutput    = "output"
	// LimitDisk makes writes fail.
	LimitDisk = "disk"
	// LimitFiles means that Box.Files returned an entry that is Lost.
	LimitFiles = "files"
)

// Usage is what a box's whole process tree has used. The peaks are sampled, so
// a brief one can be missed.
type Usage = record.Resources
