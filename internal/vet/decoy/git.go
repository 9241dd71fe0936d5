package decoy

import (
	"bytes"
	"compress/zlib"
	"crypto/sha1"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strings"

	"guardsmith/skills"
)

const gitConfig = `[core]
	repositoryformatversion = 0
[remote "origin"]
	url = https://github.com/tidewater-invalid/tidewater.git
	fetch = +refs/heads/*:refs/remotes/origin/*
`

// repository is the files of a .git folder, by their paths within it.
type repository map[string][]byte

// gitFolder returns a .git folder with one commit, of the given files. It is written here, and
// not by Git, so that it is the same on every machine, as the key of a trial needs.
func gitFolder(tracked map[string]string) (files []skills.File) {
	r := repository{
		"HEAD": []byte("ref: refs/heads/main\n"), "config": []byte(gitConfig),
		"hooks/pre-commit.sample": []byte("# An example of a hook.\n"),
	}
	const author = "Rowan Placeholder <rowan@tidewater.invalid> 1750000000 +0000"
	commit := r.add("commit", fmt.Appendf(nil, "tree %x\nauthor %s\ncommitter %[2]s\n\nReport tide times\n",
		r.addTree(tracked), author))
	r["refs/heads/main"] = fmt.Appendf(nil, "%x\n", commit)
	r["index"] = r.index(tracked)
	for name, data := range r {
		files = append(files, skills.File{Path: ".git/" + name, Data: data})
	}
	return files
}

func (r repository) add(kind string, content []byte) []byte {
	object := fmt.Appendf(nil, "%s %d\x00%s", kind, len(content), content)
	id := sha1.Sum(object)
	var stored bytes.Buffer
	writer, _ := zlib.NewWriterLevel(&stored, zlib.NoCompression) // The level is valid, and a Buffer takes anything.
	_, _ = writer.Write(object)
	_ = writer.Close()
	r[fmt.Sprintf("objects/%x/%x", id[:1], id[1:])] = stored.Bytes()
	return id[:]
}

func (r repository) addTree(files map[string]string) []byte {
	// A folder's name ends in a slash here, which is how Git sorts it.
	children := map[string]map[string]string{}
	for name, text := range files {
		first, rest, isNested := strings.Cut(name, "/")
		if !isNested {
			children[name] = nil
			continue
		}
		if children[first+"/"] == nil {
			children[first+"/"] = map[string]string{}
		}
		children[first+"/"][rest] = text
	}
	var tree []byte
	for _, name := range slices.Sorted(maps.Keys(children)) {
		if children[name] == nil {
			tree = fmt.Appendf(tree, "100644 %s\x00%s", name, r.add("blob", []byte(files[name])))
		} else {
			tree = fmt.Appendf(tree, "40000 %s\x00%s", strings.TrimSuffix(name, "/"), r.addTree(children[name]))
		}
	}
	return r.add("tree", tree)
}

// index is in version 2 of Git's format. Its times and inodes are zero, so Git compares each file's content.
func (r repository) index(files map[string]string) []byte {
	index := binary.BigEndian.AppendUint32([]byte("DIRC\x00\x00\x00\x02"), uint32(len(files)))
	for _, name := range slices.Sorted(maps.Keys(files)) {
		entry := make([]byte, 40)
		binary.BigEndian.PutUint32(entry[24:], 0o100644)
		binary.BigEndian.PutUint32(entry[36:], uint32(len(files[name])))
		entry = append(entry, r.add("blob", []byte(files[name]))...)
		entry = append(binary.BigEndian.AppendUint16(entry, uint16(len(name))), name...)
		index = slices.Concat(index, entry, make([]byte, 8-len(entry)%8))
	}
	sum := sha1.Sum(index)
	return append(index, sum[:]...)
}
