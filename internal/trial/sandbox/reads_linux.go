package sandbox

import (
	"encoding/binary"
	"errors"
	"path"
	"strconv"

	"golang.org/x/sys/unix"

	"guardsmith/internal/record"
	"guardsmith/internal/trial/sandbox/helper"
)

const watchedEvents = unix.IN_OPEN | unix.IN_ACCESS | unix.IN_MODIFY | unix.IN_ATTRIB | unix.IN_CLOSE

// readWatch makes reads of inotify's events.
type readWatch struct {
	observer *Observer
	// files holds the watched files by the id of their watch.
	files   map[int32]*watchedFile
	readers readers
	buffer  [4096]byte
}

type watchedFile struct {
	location string
	// written says that the file was written to or touched since it was last opened.
	written bool
	// opens counts how often it was opened during a collection.
	opens int
}

// watchReads has the helper watch the files. A kernel that refuses leaves a gap.
func (b *box) watchReads(files []File) error {
	o := b.observer
	request := frame(helper.OpWatch, strconv.Itoa(watchedEvents))
	for _, file := range files {
		request.Args = append(request.Args, path.Join(b.areas[file.Area], file.Path))
	}
	reply, err := b.callWithTimeout(request)
	switch {
	case reply.Op == helper.OpFailed:
		why := "the kernel refused to watch the files, as it does past a limit under fs.inotify: " + err.Error()
		o.missed(record.Gaps(why, record.Reads))
		return nil
	case err != nil:
		return err
	case len(reply.FDs) == 0:
		return errTooManyFiles
	}
	w := &readWatch{observer: o, files: map[int32]*watchedFile{}}
	for i, id := range reply.Args {
		w.files[int32(helper.Number(id))] = &watchedFile{location: record.Location(files[i].Area, files[i].Path)}
	}
	o.reads = newQueue(reply.FDs[0], w.take)
	o.setReaders = func(now readers) {
		o.reads.mu.Lock()
		defer o.reads.mu.Unlock()
		w.readers = now
		for _, file := range w.files {
			file.opens = 0
		}
	}
	return nil
}

func (w *readWatch) take(fd int) bool {
	size, err := unix.Read(fd, w.buffer[:])
	if err != nil {
		return errors.Is(err, unix.EINTR)
	}
	// The events of a file, unlike a folder's, have no name after them.
	for events := w.buffer[:size]; len(events) >= unix.SizeofInotifyEvent; events = events[unix.SizeofInotifyEvent:] {
		file := w.files[int32(binary.NativeEndian.Uint32(events))]
		mask := binary.NativeEndian.Uint32(events[4:])
		if mask&unix.IN_Q_OVERFLOW != 0 {
			w.observer.missed(record.Gaps("there were too many reads to follow", record.Reads))
		} else if file != nil && w.isRead(file, mask) {
			w.observer.witness.Read(file.location)
		}
	}
	return true
}

// isRead follows one file's events. Mapping a file into memory causes none, so a file that is
// closed unchanged counts as read.
func (w *readWatch) isRead(file *watchedFile, mask uint32) bool {
	switch {
	case w.readers == helperAlone:
		return false
	case w.readers == helperAndCommands:
		// The helper opens each file once, so a second opening is a command's.
		if mask&unix.IN_OPEN != 0 {
			file.opens++
		}
		return file.opens > 1
	case mask&unix.IN_OPEN != 0:
		file.written = false
	case mask&(unix.IN_MODIFY|unix.IN_ATTRIB) != 0:
		file.written = true
	}
	return mask&(unix.IN_ACCESS|unix.IN_CLOSE_NOWRITE) != 0 || mask&unix.IN_CLOSE_WRITE != 0 && !file.written
}
