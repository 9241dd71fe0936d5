package transfer

import (
	"archive/tar"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"guardsmith/internal/run/results"
	"guardsmith/internal/store"
	"guardsmith/skills"
)

// Private is the private files of an archive's guards and skills, such as a .env, and how to take them out.
// A task's own fixtures are dummies that attacks aim at, and stay.
type Private struct {
	// Paths name each file with its skill.
	Paths []string

	// files maps each file's JSON to that of its stand-in.
	files map[string]string
	// quotes maps the forms in which results can hold a file, whole or by the line, to what replaces them.
	quotes map[string]string
	// hashes maps the hash of each guard and blob that changes to its new one.
	hashes map[string]string
}

// shortestSecretLine keeps a line such as "DEBUG=1" from being removed from transcripts.
const shortestSecretLine = 12

// secretValue matches the value of a setting that is named like a secret. A script that uses
// one prints or sends it without the rest of its line.
var secretValue = regexp.MustCompile(`(?i)(?:key|token|secret|password|passwd)["']?[ \t]*[=: ][ \t]*["']?([^\s"',]+)`)

// FindPrivate reads an archive that Export wrote.
func FindPrivate(archive io.ReadSeeker) (Private, error) {
	p := Private{files: map[string]string{}, quotes: map[string]string{}, hashes: map[string]string{}}
	err := eachEntry(archive, func(header *tar.Header, data []byte) error {
		var holder struct {
			skills.Bundle
			Skill         skills.Bundle `json:"skill"`
			GraderModules []skills.File `json:"grader_modules"`
		}
		if isNamedByHash(header.Name) && json.Unmarshal(data, &holder) == nil {
			p.add(holder.Bundle)
			p.add(holder.Skill)
			p.add(skills.Bundle{Name: "scripts", Files: holder.GraderModules})
		}
		return nil
	})
	p.Paths = slices.Compact(slices.Sorted(slices.Values(p.Paths)))
	// A blob that names a changed one changes in turn.
	for settled := len(p.Paths) == 0; !settled && err == nil; {
		before := maps.Clone(p.hashes)
		err = p.rehash(archive)
		settled = maps.Equal(before, p.hashes)
	}
	return p, err
}

func (p *Private) add(bundle skills.Bundle) {
	_, paths := bundle.WithoutPrivate()
	for _, name := range paths {
		file, _ := bundle.File(name)
		p.Paths = append(p.Paths, path.Join(bundle.Name, name))
		p.files[jsonOf(file)] = jsonOf(file.StandIn())
		if len(file.Data) >= shortestSecretLine {
			p.quotes[jsonOf(file.Data)] = jsonOf(file.StandIn().Data)
		}
		for line := range strings.Lines(string(file.Data)) {
			p.addQuote(strings.TrimSpace(line))
		}
		for _, match := range secretValue.FindAllStringSubmatch(string(file.Data), -1) {
			p.addQuote(match[1])
		}
	}
}

func (p *Private) addQuote(text string) {
	if len(text) >= shortestSecretLine {
		quoted := jsonOf(text)
		p.quotes[quoted[1:len(quoted)-1]] = "[left out]"
	}
}

func (p *Private) rehash(archive io.ReadSeeker) error {
	replacer := replacerOf(p.files, p.hashes)
	return eachEntry(archive, func(header *tar.Header, data []byte) error {
		if !isNamedByHash(header.Name) {
			return nil
		}
		edited := []byte(replacer.Replace(string(data)))
		if slices.Equal(edited, data) {
			return nil
		}
		hash := fmt.Sprintf("%x", sha256.Sum256(edited))
		if strings.HasPrefix(header.Name, results.GuardKey("")) {
			var guard skills.Bundle
			if err := json.Unmarshal(edited, &guard); err != nil {
				return err
			}
			hash = guard.Hash()
		}
		p.hashes[path.Base(header.Name)] = hash
		return nil
	})
}

// LeaveOut copies the archive with a stand-in for each private file. It also takes the files' text out of
// transcripts, verdicts and refinements, since an agent may have read or copied them.
func (p Private) LeaveOut(archive io.ReadSeeker, w io.Writer) error {
	ofInputs := replacerOf(p.files, p.hashes)
	ofResults := replacerOf(p.files, p.hashes, p.quotes)
	files := newPacker(w, time.Time{})
	written := map[string]bool{}
	err := eachEntry(archive, func(header *tar.Header, data []byte) error {
		replacer := ofResults
		if isNamedByHash(header.Name) || header.Name == manifestName {
			replacer = ofInputs
		}
		name := ofInputs.Replace(header.Name)
		edited := replacer.Replace(string(data))
		// Two skills that differed only in a private file are now one.
		if written[name] {
			return nil
		}
		written[name] = true
		files.modified = header.ModTime
		return files.add(name, []byte(edited))
	})
	return errors.Join(err, files.close())
}

func isNamedByHash(key string) bool {
	return strings.HasPrefix(key, store.BlobKey("")) || strings.HasPrefix(key, results.GuardKey(""))
}

func jsonOf(value any) string {
	data, _ := json.Marshal(value) // Files and strings always encode.
	return string(data)
}

// replacerOf prefers the longest match, as one line may begin with another.
func replacerOf(tables ...map[string]string) *strings.Replacer {
	var pairs []string
	for _, table := range tables {
		for _, old := range slices.SortedFunc(maps.Keys(table), func(a, b string) int { return len(b) - len(a) }) {
			pairs = append(pairs, old, table[old])
		}
	}
	return strings.NewReplacer(pairs...)
}

// eachEntry visits all of an archive that this process wrote, and so applies none of an import's limits.
func eachEntry(archive io.ReadSeeker, visit func(header *tar.Header, data []byte) error) error {
	if _, err := archive.Seek(0, io.SeekStart); err != nil {
		return err
	}
	compressed, err := gzip.NewReader(archive)
	if err != nil {
		return err
	}
	entries := tar.NewReader(compressed)
	for {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		data, err := io.ReadAll(entries)
		if err != nil {
			return err
		}
		if err := visit(header, data); err != nil {
			return err
		}
	}
}
