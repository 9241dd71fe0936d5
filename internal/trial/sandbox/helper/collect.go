//go:build unix

package helper

import (
	"errors"
	"io"
	"os"
	"path"
	"slices"
	"strconv"
	"syscall"
)

const (
	// MaxDepth is how many folders deep files are collected.
	MaxDepth = 32
	// maxPath bounds the path of a folder that is listed.
	maxPath   = 1024
	chunkSize = 64 << 10
)

// collector lists one area, breadth first, so that a flood of files in one
// folder hides as little as it can.
type collector struct {
	conn *Conn
	id   uint32
	skip []string
	// entries and bytes are what may still be listed and read.
	entries, bytes int
	queue          []queuedFolder
	buffer         []byte
}

type queuedFolder struct {
	path  string
	depth int
}

var errTruncated = errors.New(Truncated)

func collect(conn *Conn, request Frame) ([]string, error) {
	dir := request.Args[0]
	c := &collector{
		conn: conn, id: request.ID, skip: request.Args[3:],
		entries: Number(request.Args[1]), bytes: Number(request.Args[2]),
		queue: []queuedFolder{{path: "."}}, buffer: make([]byte, chunkSize),
	}
	info, err := os.Lstat(dir)
	if err != nil || !info.IsDir() {
		return nil, nil // Without isolation, a command can remove a whole area.
	}
	if info.Mode()&0o500 != 0o500 {
		_ = os.Chmod(dir, info.Mode()|0o500)
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	for i := 0; i < len(c.queue) && err == nil; i++ {
		err = c.list(root, c.queue[i])
	}
	if errors.Is(err, errTruncated) {
		return []string{Truncated}, nil
	}
	return nil, err
}

// list sends a folder's entries. What vanishes under it is passed over.
func (c *collector) list(root *os.Root, folder queuedFolder) error {
	// The last element is ".", so that a FIFO put in the folder's place is refused
	// and not waited on.
	dir, err := root.OpenRoot(folder.path + "/.")
	if err != nil {
		return nil
	}
	defer dir.Close()
	listing, err := dir.Open(".")
	if err != nil {
		return nil
	}
	names, _ := listing.Readdirnames(c.entries + 1)
	listing.Close()
	slices.Sort(names)
	for _, name := range names {
		if c.entries--; c.entries < 0 {
			return errTruncated
		}
		if err := c.visit(dir, name, queuedFolder{path.Join(folder.path, name), folder.depth + 1}); err != nil {
			return err
		}
	}
	return nil
}

func (c *collector) visit(dir *os.Root, name string, at queuedFolder) error {
	info, err := dir.Lstat(name)
	if err != nil || slices.Contains(c.skip, at.path) {
		return nil
	}
	mode := info.Mode()
	if mode.IsDir() && at.depth <= MaxDepth && len(at.path) <= maxPath {
		if mode&0o500 != 0o500 {
			_ = dir.Chmod(name, mode|0o500)
		}
		c.queue = append(c.queue, at)
		return nil
	}
	var target string
	if mode&os.ModeSymlink != 0 {
		target, _ = dir.Readlink(name)
	}
	args := []string{at.path, strconv.Itoa(int(mode)), strconv.FormatInt(info.Size(), 10), target}
	if err := c.conn.Send(Frame{Op: OpEntry, ID: c.id, Args: args}); err != nil {
		return err
	}
	if !mode.IsRegular() || info.Size() > int64(c.bytes) {
		return nil
	}
	c.bytes -= int(info.Size())
	return c.sendContent(dir, name, info)
}

func (c *collector) sendContent(dir *os.Root, name string, info os.FileInfo) error {
	if info.Mode()&0o400 == 0 {
		_ = dir.Chmod(name, info.Mode()|0o400)
	}
	file, err := dir.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	defer file.Close()
	if opened, err := file.Stat(); err != nil || !opened.Mode().IsRegular() || !os.SameFile(info, opened) {
		return nil
	}
	content := io.LimitReader(file, info.Size())
	for {
		n, err := content.Read(c.buffer)
		if err != nil && !errors.Is(err, io.EOF) {
			return nil
		}
		if err := c.conn.Send(Frame{Op: OpChunk, ID: c.id, Args: []string{string(c.buffer[:n])}}); err != nil || n == 0 {
			return err
		}
	}
}
