package vet

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/google/renameio/v2"

	"guardsmith/internal/escape"
	"guardsmith/internal/fault"
	"guardsmith/internal/textfile"
)

const maxAcceptedBytes = 4 << 20

// acceptance is a line of the file: a finding's id, and then the reason.
var acceptance = regexp.MustCompile(`^((?i)f[0-9a-f]{15})(?:[\s\p{Zs}#][\s\p{Zs}#]*(.*))?$`)

func readAcceptedText(file string) (string, error) {
	text, err := textfile.ReadText(os.DirFS(filepath.Dir(file)), filepath.Base(file), maxAcceptedBytes)
	if err != nil {
		return "", textfile.Locate(err, file)
	}
	return text, nil
}

// ReadAccepted returns the reason for each finding that a file accepts, by the finding's id.
func ReadAccepted(file string) (map[string]string, error) {
	text, err := readAcceptedText(file)
	if err != nil {
		return nil, err
	}
	accepted := map[string]string{}
	for i, line := range strings.Split(text, "\n") {
		line = strings.TrimSpace(line)
		if line == "" || strings.HasPrefix(line, "#") {
			continue
		}
		parts := acceptance.FindStringSubmatch(line)
		if parts == nil {
			return nil, fault.Inputf("%.40q does not start with a finding's id", line).At(file, i+1).
				WithFix("Start each line with an id as `guardsmith vet` prints it, or with # for a comment")
		}
		accepted[strings.ToLower(parts[1])] = parts[2]
	}
	return accepted, nil
}

// Accept adds findings of a report to a file of accepted ones, which it makes if need be.
func (r Report) Accept(file string, ids []string) error {
	text, err := readAcceptedText(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	text = strings.TrimSpace(text)
	for _, id := range ids {
		skill, finding, err := r.Find(id)
		if err != nil {
			return err
		}
		if !regexp.MustCompile(`(?im)^\s*` + finding.ID).MatchString(text) {
			about := fmt.Sprintf("%s at %.12s: %s", skill.Path, skill.Hash, finding.Message)
			text += "\n" + finding.ID + "  # " + escape.Line(about)
		}
	}
	if err := renameio.WriteFile(file, []byte(strings.TrimSpace(text)+"\n"), 0o666); err != nil {
		return textfile.Explain(err, file)
	}
	return nil
}
