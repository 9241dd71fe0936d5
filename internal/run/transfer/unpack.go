package transfer

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"

	"guardsmith/internal/fault"
	"guardsmith/internal/run/contents"
	"guardsmith/internal/run/results"
	"guardsmith/internal/store"
	"guardsmith/skills"
)

// maxPadding is more than any tar program adds after the last entry.
const maxPadding = 1 << 20

// unpack checks each entry of an archive, and copies it into a staged store.
func unpack(ctx context.Context, file io.ReadSeeker, into *staged) (manifest, error) {
	entries, err := openEntries(file)
	if err != nil {
		return manifest{}, err
	}
	header, err := entries.files.Next()
	if err != nil || header.Name != manifestName {
		return manifest{}, damaged(errors.New("it does not begin with " + manifestName))
	}
	data, err := entries.read(header)
	if err != nil {
		return manifest{}, err
	}
	m, err := parseManifest(data)
	if err != nil {
		return manifest{}, err
	}
	for ids := m.ids(); ctx.Err() == nil; {
		header, err := entries.files.Next()
		switch {
		case errors.Is(err, io.EOF):
			return m, entries.finish()
		case err != nil:
			return m, damaged(err)
		case !m.admits(header.Name, ids) || into.holds(header.Name):
			return m, damaged(fmt.Errorf("%.200q is no part of the run", header.Name))
		}
		data, err = entries.read(header)
		if err != nil {
			return m, err
		}
		if err := checkEntry(header.Name, data); err != nil {
			return m, damaged(err)
		}
		if err := into.Put(ctx, header.Name, data); err != nil {
			return m, err
		}
	}
	return m, ctx.Err()
}

// entries reads an archive within its allowance.
type entries struct {
	allowance allowance
	// unpacked ends where the allowance does.
	unpacked *io.LimitedReader
	files    *tar.Reader
}

// openEntries also takes a tar file that has been decompressed, as some browsers do to a download.
func openEntries(file io.ReadSeeker) (entries, error) {
	size, err := file.Seek(0, io.SeekEnd)
	if err == nil {
		_, err = file.Seek(0, io.SeekStart)
	}
	if err != nil {
		return entries{}, damaged(err)
	}
	buffered := bufio.NewReader(file)
	var content io.Reader = buffered
	magic, _ := buffered.Peek(2)
	if bytes.Equal(magic, []byte{0x1f, 0x8b}) {
		content, err = gzip.NewReader(buffered)
		if err != nil {
			return entries{}, damaged(err)
		}
	}
	unpacked := &io.LimitedReader{R: content, N: allowance(size).bytes()}
	return entries{allowance: allowance(size), unpacked: unpacked, files: tar.NewReader(unpacked)}, nil
}

func (e entries) read(header *tar.Header) ([]byte, error) {
	switch {
	case header.Size > maxEntryBytes:
		return nil, damaged(fmt.Errorf("%.200q has over %d MB", header.Name, maxEntryBytes>>20))
	case header.Size > e.unpacked.N:
		return nil, outOfProportion(header.Name)
	}
	data := make([]byte, header.Size)
	if _, err := io.ReadFull(e.files, data); err != nil {
		return nil, damaged(err)
	}
	// An import decodes every entry but a record.
	if !isRecord(header.Name) && !e.allowance.coversItemsOf(data) {
		return nil, outOfProportion(header.Name)
	}
	return data, nil
}

// finish reads to the very end, where gzip compares its checksum.
func (e entries) finish() error {
	if _, err := io.CopyN(io.Discard, e.unpacked, maxPadding); !errors.Is(err, io.EOF) || e.unpacked.N == 0 {
		return damaged(errors.New("its end is wrong"))
	}
	return nil
}

func outOfProportion(name string) error {
	return fault.Inputf("at %.200q the archive unpacks to far more than a run of its size holds", name).
		WithFix("export the run again with this release; or, if you trust the file, gunzip it and import the .tar")
}

var trialKey = regexp.MustCompile(`^[0-9a-f]{64}$`)

// admits reports whether the archive of this run may hold a key. Ids are those of m.ids.
func (m manifest) admits(key string, ids []string) bool {
	folder, known := contents.FolderOf(key)
	if !known || store.CheckKey(key) != nil {
		return false
	}
	owner := contents.OwnerOf(key)
	switch folder.Scope {
	case contents.Hashed, contents.Paid, contents.OfTrial:
		return true
	case contents.Judged:
		_, listed := m.Trials[owner]
		return listed
	case contents.OfRun:
		return slices.Contains(ids, owner)
	case contents.OfRunOrTrial:
		return slices.Contains(ids, owner) || trialKey.MatchString(owner)
	default:
		return false
	}
}

// checkEntry refuses an object that is not what its name says.
func checkEntry(key string, data []byte) error {
	if isRecord(key) {
		return contents.CheckFormat(key, data)
	}
	folder, _ := contents.FolderOf(key)
	decoded, err := folder.Decode(key, data)
	switch decoded := decoded.(type) {
	case skills.Bundle:
		if err == nil && !staysInside(decoded) {
			return store.Damaged(key, "it has a file outside its folder")
		}
	case results.Job:
		if err == nil && key != results.JobKey(contents.OwnerOf(key), decoded.ID) {
			return store.Damaged(key, "it holds another job")
		}
	}
	return err
}

// staysInside reports whether writing a guard out would touch only its own folder.
func staysInside(guard skills.Bundle) bool {
	leaves := func(file skills.File) bool { return !filepath.IsLocal(file.Path) }
	return filepath.IsLocal(guard.Name) && !slices.ContainsFunc(guard.Files, leaves)
}
