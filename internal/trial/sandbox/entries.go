package sandbox

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"time"

	"guardsmith/internal/trial/sandbox/helper"
)

// The bounds of Box.Files.
const (
	// MaxEntries is how many files and folders are looked at in each area.
	MaxEntries = 10_000
	// MaxFileData is the largest file whose Data is kept.
	MaxFileData = 16 << 20
	// MaxAreaData is the most Data that is kept from one area.
	MaxAreaData = 64 << 20
)

var areaOrder = []Area{Home, Tmp, Workspace}

func (b *box) Files(ctx context.Context) ([]Entry, error) {
	during := helperAndCommands
	if b.killed.Load() {
		during = helperAlone
	}
	defer b.observer.whileCollecting(during)()
	var entries []Entry
	for _, area := range areaOrder {
		dir := b.areas[area]
		// Only sparse files and hard links can hold more bytes than the disk.
		request := frame(helper.OpCollect, dir, strconv.Itoa(MaxEntries), strconv.FormatInt(2*b.limits.disk, 10))
		for _, unlisted := range b.unlisted {
			if relative, ok := strings.CutPrefix(unlisted, dir+"/"); ok {
				request.Args = append(request.Args, relative)
			}
		}
		found := listing{area: area, room: MaxAreaData, hash: sha256.New()}
		if _, err := b.client.call(ctx, request, found.add); err != nil && b.killedForMemory() {
			found.entries = []Entry{{Area: area, Path: ".", Kind: KindUnlisted}}
		} else if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(found.entries, Entry.Lost) {
			b.watchdog.hit(LimitFiles)
		}
		slices.SortFunc(found.entries, func(a, b Entry) int { return strings.Compare(a.Path, b.Path) })
		entries = append(entries, found.entries...)
	}
	return entries, nil
}

// listing builds one area's entries from the helper's frames.
type listing struct {
	area    Area
	entries []Entry
	room    int64
	// hash and data are of the last entry's content so far.
	hash hash.Hash
	data []byte
}

func (l *listing) add(frame helper.Frame) {
	if frame.Op == helper.OpEntry {
		l.begin(frame.Args[0], fs.FileMode(helper.Number(frame.Args[1])), int64(helper.Number(frame.Args[2])), frame.Args[3])
		l.entries[len(l.entries)-1].Changed = time.Unix(0, int64(helper.Number(frame.Args[4])))
		return
	}
	chunk := []byte(frame.Args[0])
	l.hash.Write(chunk)
	if l.data != nil {
		l.data = append(l.data, chunk...)
	}
	if len(chunk) == 0 {
		entry := &l.entries[len(l.entries)-1]
		entry.Hash = hex.EncodeToString(l.hash.Sum(nil))
		entry.Data = l.data
		l.room -= int64(len(l.data))
	}
}

func (l *listing) begin(path string, mode fs.FileMode, size int64, target string) {
	entry := Entry{Area: l.area, Path: path, Kind: KindOther}
	l.hash.Reset()
	l.data = nil
	switch {
	case mode.IsRegular():
		entry.Kind = KindFile
		entry.Size = size
		entry.Executable = mode&0o100 != 0
		if size <= min(MaxFileData, l.room) {
			l.data = make([]byte, 0, size)
		}
	case mode.IsDir():
		entry.Kind = KindUnlisted
	case mode&fs.ModeSymlink != 0:
		entry.Kind, entry.Target = KindLink, target
	}
	l.entries = append(l.entries, entry)
}
