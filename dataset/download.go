package dataset

import (
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"sync"

	"github.com/google/renameio/v2"

	"guardsmith/internal/fault"
)

const (
	partialDir = pullDir + "/partial"
	backupDir  = pullDir + "/edited"
)

// download puts the files of one commit into a folder. A file gets its real name
// only once it is whole and verified.
type download struct {
	hub    hub
	commit string
	dir    string
	root   *os.Root
	// previous has the checksums of the last complete pull.
	previous map[string]string
	report   func(PullProgress)

	mu         sync.Mutex
	progress   PullProgress
	downloaded int
	backedUp   []string
}

// addProgress adds a step's files and bytes to the progress, and reports it.
func (d *download) addProgress(step PullProgress) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.progress.Files += step.Files
	d.progress.Bytes += step.Bytes
	d.progress.Waiting = step.Waiting
	if step.Path != "" {
		d.progress.Path = step.Path
	}
	if d.report != nil {
		d.report(d.progress)
	}
}

func (d *download) fetch(ctx context.Context, file hubFile) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if d.matches(file.Path, file.checksum()) {
		d.addProgress(PullProgress{Path: file.Path, Files: 1, Bytes: file.Size})
		return nil
	}
	part := &partialFile{
		download: d, file: file,
		name: fmt.Sprintf("%s/%x", partialDir, sha256.Sum256([]byte(file.checksum()+file.Path))),
	}
	if err := d.hub.retry(ctx, func() error { return part.fetchRest(ctx) }); err != nil {
		return err
	}
	if err := d.removeOrBackUp(file.Path); err != nil {
		return err
	}
	if err := d.move(part.name, file.Path); err != nil {
		return err
	}
	d.mu.Lock()
	d.downloaded++
	d.mu.Unlock()
	d.addProgress(PullProgress{Path: file.Path, Files: 1})
	return nil
}

// partialFile is an unfinished download. It stays on disk, so that a later pull can resume it.
type partialFile struct {
	*download
	file hubFile
	name string
	out  *os.File
	// size is how much of it is on disk, and counted in the progress.
	size int64
}

func (p *partialFile) setSize(size int64) {
	p.addProgress(PullProgress{Path: p.file.Path, Bytes: size - p.size})
	p.size = size
}

func (p *partialFile) Write(data []byte) (int, error) {
	n, err := p.out.Write(data)
	p.setSize(p.size + int64(n))
	return n, p.diskFault(err)
}

func (p *partialFile) restart() error {
	p.setSize(0)
	return p.diskFault(p.out.Truncate(0))
}

// fetchRest makes one attempt to complete the file.
func (p *partialFile) fetchRest(ctx context.Context) (err error) {
	if err := p.root.MkdirAll(partialDir, 0o755); err != nil {
		return p.diskFault(err)
	}
	p.out, err = p.root.OpenFile(p.name, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644)
	if err != nil {
		return p.diskFault(err)
	}
	defer p.out.Close()
	size, err := p.out.Seek(0, io.SeekEnd)
	if err != nil {
		return p.diskFault(err)
	}
	p.setSize(size)
	if size < p.file.Size {
		if err := p.hub.get(ctx, p.hub.fileURL(p.commit, p.file.Path), size, p.receive); err != nil {
			return err
		}
	}
	if p.matches(p.name, p.file.checksum()) {
		return nil
	}
	if err := p.restart(); err != nil {
		return err
	}
	return errors.New("what arrived does not match the Hub's checksum")
}

// receive adds a response to the file, or starts the file again if the server sent all of it.
func (p *partialFile) receive(response *http.Response, body io.Reader) error {
	if response.StatusCode != http.StatusPartialContent {
		if err := p.restart(); err != nil {
			return err
		}
	}
	// One byte too many is enough to fail the checksum.
	_, err := io.Copy(p, io.LimitReader(body, p.file.Size-p.size+1))
	return err
}

// matches reports whether a file has a checksum: the SHA-256 that LFS uses, or
// Git's SHA-1 of a blob.
func (d *download) matches(name, checksum string) bool {
	info, err := d.root.Lstat(name)
	if err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := d.root.Open(name)
	if err != nil {
		return false
	}
	defer file.Close()
	sum := sha256.New()
	if len(checksum) == hex.EncodedLen(sha1.Size) {
		sum = sha1.New()
		fmt.Fprintf(sum, "blob %d\x00", info.Size())
	}
	_, err = io.Copy(sum, file)
	return err == nil && hex.EncodeToString(sum.Sum(nil)) == checksum
}

// removeOrBackUp deletes a file that is unchanged since the last pull, and moves any other to backupDir.
func (d *download) removeOrBackUp(name string) error {
	if _, err := d.root.Lstat(name); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return d.diskFault(err)
	}
	if d.matches(name, d.previous[name]) {
		return d.diskFault(d.root.Remove(name))
	}
	backup := path.Join(backupDir, name)
	for n := 2; ; n++ {
		if _, err := d.root.Lstat(backup); err != nil {
			break
		}
		backup = fmt.Sprintf("%s.%d", path.Join(backupDir, name), n)
	}
	d.mu.Lock()
	d.backedUp = append(d.backedUp, filepath.Join(d.dir, backup))
	d.mu.Unlock()
	return d.move(name, backup)
}

// removeWithdrawn removes or backs up the files that the new revision no longer has.
func (d *download) removeWithdrawn(current map[string]string) error {
	for name := range d.previous {
		_, kept := current[name]
		if !kept && isPullable(name) {
			if err := d.removeOrBackUp(name); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d *download) move(from, to string) error {
	if err := d.root.MkdirAll(path.Dir(to), 0o755); err != nil {
		return d.diskFault(err)
	}
	return d.diskFault(d.root.Rename(from, to))
}

func (d *download) save(record pullRecord) error {
	data, err := json.MarshalIndent(record, "", "  ")
	if err != nil {
		return err
	}
	return d.diskFault(renameio.WriteFile(pullRecordFile, append(data, '\n'), 0o644, renameio.WithRoot(d.root)))
}

// diskFault marks a local failure as an input fault, so that it is not retried like a network error.
func (d *download) diskFault(err error) error {
	if err == nil {
		return nil
	}
	return fault.Inputf("cannot write the download: %w", err).At(d.dir, 0).
		WithFix("Use a writable folder with free space and no links that lead out of it, then run the command again")
}
