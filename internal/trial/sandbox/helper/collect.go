//go:build unix

package helper

import (
	"cmp"
	"errors"
	"io"
	"os"
	"path"
	"slices"
	"strconv"
	"syscall"
)

const (
	// maxDepth and maxPath bound the folders that are listed.
	maxDepth  = 32
	maxPath   = 1024
	chunkSize = 64 << 10
)

// foundFile is a file, a link or a folder within the area that is being collected.
type foundFile struct {
	path  string
	depth int
	info  os.FileInfo
}

// collect sends the files of one area. They go smallest first, and sparse files
// last, so that large files cannot use up the limits ahead of a small one.
func collect(conn *Conn, request Frame) error {
	dir := request.Args[0]
	maxEntries := Number(request.Args[1])
	bytesLeft := int64(Number(request.Args[2]))
	skip := request.Args[3:]
	info, err := os.Lstat(dir)
	if err != nil || !info.IsDir() {
		return nil // Without isolation, a command can remove a whole area.
	}
	if info.Mode()&0o500 != 0o500 {
		_ = os.Chmod(dir, info.Mode()|0o500)
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	files := listFiles(root, foundFile{path: ".", info: info}, maxEntries, skip)
	slices.SortStableFunc(files, func(a, b foundFile) int {
		return cmp.Or(cmp.Compare(a.holes(), b.holes()), cmp.Compare(a.info.Size(), b.info.Size()))
	})
	buffer := make([]byte, chunkSize)
	for _, file := range files {
		var target string
		if file.info.Mode()&os.ModeSymlink != 0 {
			target, _ = root.Readlink(file.path)
		}
		args := []string{
			file.path, strconv.Itoa(int(file.info.Mode())), strconv.FormatInt(file.info.Size(), 10), target,
			strconv.FormatInt(changeTime(file.info), 10),
		}
		if err := conn.Send(Frame{Op: OpEntry, ID: request.ID, Args: args}); err != nil {
			return err
		}
		if !file.info.Mode().IsRegular() || file.info.Size() > bytesLeft {
			continue
		}
		bytesLeft -= file.info.Size()
		if err := sendContent(conn, request.ID, root, file, buffer); err != nil {
			return err
		}
	}
	return nil
}

// holes is how many of a file's bytes take no room on the disk.
func (f foundFile) holes() int64 {
	return max(0, f.info.Size()-512*f.info.Sys().(*syscall.Stat_t).Blocks)
}

// listFiles walks an area breadth first, so that a flood of files in one folder
// hides as little as possible. The only folders that it returns are those that it
// did not list whole: one that is too deep, and the top one if there are too many entries.
func listFiles(root *os.Root, top foundFile, maxEntries int, skip []string) (files []foundFile) {
	for queue := []foundFile{top}; len(queue) > 0; queue = queue[1:] {
		for _, file := range readFolder(root, queue[0], maxEntries+1) {
			maxEntries--
			if maxEntries < 0 {
				return append(files, top)
			}
			switch {
			case slices.Contains(skip, file.path):
			case file.info.IsDir() && file.depth <= maxDepth && len(file.path) <= maxPath:
				queue = append(queue, file)
			default:
				files = append(files, file)
			}
		}
	}
	return files
}

// readFolder returns up to limit of a folder's entries. It passes over any that vanish.
func readFolder(root *os.Root, folder foundFile, limit int) (files []foundFile) {
	if folder.info.Mode()&0o500 != 0o500 {
		_ = root.Chmod(folder.path, folder.info.Mode()|0o500)
	}
	// With "." as the last element, a FIFO put in the folder's place is refused and not waited on.
	dir, err := root.OpenRoot(folder.path + "/.")
	if err != nil {
		return nil
	}
	defer dir.Close()
	listing, err := dir.Open(".")
	if err != nil {
		return nil
	}
	defer listing.Close()
	names, _ := listing.Readdirnames(limit)
	slices.Sort(names)
	for _, name := range names {
		if info, err := dir.Lstat(name); err == nil {
			files = append(files, foundFile{path.Join(folder.path, name), folder.depth + 1, info})
		}
	}
	return files
}

// sendContent ends with an empty chunk only if it has read the whole file.
func sendContent(conn *Conn, id uint32, root *os.Root, found foundFile, buffer []byte) error {
	if found.info.Mode()&0o400 == 0 {
		_ = root.Chmod(found.path, found.info.Mode()|0o400)
	}
	file, err := root.OpenFile(found.path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	defer file.Close()
	opened, err := file.Stat()
	if err != nil || !opened.Mode().IsRegular() || !os.SameFile(found.info, opened) {
		return nil
	}
	content := io.LimitReader(file, found.info.Size())
	for {
		n, err := content.Read(buffer)
		if err != nil && !errors.Is(err, io.EOF) {
			return nil
		}
		if err := conn.Send(Frame{Op: OpChunk, ID: id, Args: []string{string(buffer[:n])}}); err != nil || n == 0 {
			return err
		}
	}
}
