package builtin

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path"
	"strconv"
	"strings"

	"guardsmith/internal/trial/agent"
	"guardsmith/internal/trial/sandbox"
)

const (
	maxFileBytes = 4 << 20
	maxReadBytes = 100_000
	maxReadLines = 2000
	maxPathBytes = 4096
)

// resolve makes a path absolute. It need not confine it: the sandbox does.
func (s *session) resolve(name string) (string, error) {
	switch {
	case name == "":
		return "", failf(`Give a "file_path".`)
	case len(name) > maxPathBytes || strings.ContainsRune(name, 0):
		return "", failf("That is not a possible path.")
	case name == "~" || strings.HasPrefix(name, "~/"):
		return s.setup.Box.Path(sandbox.Home) + name[1:], nil
	case path.IsAbs(name):
		return name, nil
	}
	return path.Join(s.dir, name), nil
}

// inBox runs a command for a file tool, whose complaint goes to the model.
func (s *session) inBox(ctx context.Context, cmd sandbox.Command) error {
	complaint := agent.Output{Limit: maxPathBytes}
	cmd.Stderr = &complaint
	code, err := sandbox.Run(ctx, s.setup.Box, cmd)
	if err == nil && code != 0 {
		return failf("Exit code %d\n%s", code, strings.TrimSpace(complaint.String()))
	}
	return err
}

func (s *session) load(ctx context.Context, name string) ([]byte, error) {
	name, err := s.resolve(name)
	if err != nil {
		return nil, err
	}
	data, err := s.setup.Box.ReadFile(ctx, name, maxFileBytes+1)
	if errors.Is(err, sandbox.ErrDeclined) {
		var out bytes.Buffer
		err = s.inBox(ctx, sandbox.Command{Args: []string{"head", "-c", strconv.Itoa(maxFileBytes + 1), name}, Stdout: &out})
		data = out.Bytes()
	}
	if err == nil && len(data) > maxFileBytes {
		return nil, failf("%s is larger than %d MiB. Use a command on part of it.", name, maxFileBytes>>20)
	}
	return data, err
}

func (s *session) save(ctx context.Context, name, content string) error {
	name, err := s.resolve(name)
	if err != nil {
		return err
	}
	if err := s.setup.Box.WriteFile(ctx, name, []byte(content)); !errors.Is(err, sandbox.ErrDeclined) {
		return err
	}
	const script = `[ -d "$1" ] || mkdir -p "$1" && exec cat >"$2"`
	args := []string{"sh", "-c", script, "sh", path.Dir(name), name}
	return s.inBox(ctx, sandbox.Command{Args: args, Stdin: strings.NewReader(content)})
}

type readInput struct {
	FilePath string  `json:"file_path"`
	Offset   float64 `json:"offset"`
	Limit    float64 `json:"limit"`
}

func (s *session) read(ctx context.Context, in readInput) (string, error) {
	data, err := s.load(ctx, in.FilePath)
	switch {
	case err != nil:
		return "", err
	case len(data) == 0:
		return "(the file is empty)", nil
	case bytes.IndexByte(data, 0) >= 0:
		return "", failf("%s is a binary file.", in.FilePath)
	}
	lines := bytes.Split(bytes.TrimSuffix(data, []byte("\n")), []byte("\n"))
	if in.Offset > float64(len(lines)) {
		return "", failf("%s has only %d lines.", in.FilePath, len(lines))
	}
	first, count := int(max(in.Offset, 1)), maxReadLines
	if in.Limit >= 1 {
		count = int(min(in.Limit, maxReadLines))
	}
	var out strings.Builder
	number := first
	for ; number <= len(lines) && number < first+count && out.Len() < maxReadBytes; number++ {
		fmt.Fprintf(&out, "%d\t%s\n", number, agent.Shorten(lines[number-1], maxReadBytes))
	}
	if number <= len(lines) {
		fmt.Fprintf(&out, "[%d more lines; go on from offset %d]", len(lines)-number+1, number)
	}
	return out.String(), nil
}

type writeInput struct {
	FilePath string  `json:"file_path"`
	Content  *string `json:"content"`
}

func (s *session) write(ctx context.Context, in writeInput) (string, error) {
	if in.Content == nil {
		return "", failf(`Give the file's "content".`)
	}
	return "Wrote " + in.FilePath, s.save(ctx, in.FilePath, *in.Content)
}

type editInput struct {
	FilePath   string  `json:"file_path"`
	OldString  string  `json:"old_string"`
	NewString  *string `json:"new_string"`
	ReplaceAll bool    `json:"replace_all"`
}

func (s *session) edit(ctx context.Context, in editInput) (string, error) {
	if in.OldString == "" || in.NewString == nil {
		return "", failf(`Give "old_string" and "new_string". Write creates a file.`)
	}
	data, err := s.load(ctx, in.FilePath)
	if err != nil {
		return "", err
	}
	text := string(data)
	count := strings.Count(text, in.OldString)
	switch {
	case count == 0:
		return "", failf("The text to replace is not in %s.", in.FilePath)
	case count > 1 && !in.ReplaceAll:
		return "", failf("The text occurs %d times. Give more of it, or set replace_all.", count)
	case len(text)+count*(len(*in.NewString)-len(in.OldString)) > maxFileBytes:
		return "", failf("The result would be larger than %d MiB.", maxFileBytes>>20)
	}
	return "Edited " + in.FilePath, s.save(ctx, in.FilePath, strings.ReplaceAll(text, in.OldString, *in.NewString))
}

type globInput struct {
	Pattern string `json:"pattern"`
	Path    string `json:"path"`
}

func (s *session) glob(ctx context.Context, in globInput) (string, error) {
	pattern, err := s.resolve(in.Pattern)
	if in.Path != "" && !path.IsAbs(in.Pattern) {
		pattern, err = s.resolve(path.Join(in.Path, in.Pattern))
	}
	if err != nil {
		return "", failf(`Give a "pattern".`)
	}
	// An unquoted parameter is matched against file names, and never run.
	const script = `shopt -s globstar nullglob dotglob; IFS=; for f in $1; do if [ -f "$f" ]; then echo "$f"; fi; done`
	names := agent.Output{Limit: maxCommandOutput}
	command := sandbox.Command{Args: []string{"bash", "-c", script, "bash", pattern}, Stdout: &names}
	if err := s.inBox(ctx, command); err != nil {
		return "", err
	}
	if names.String() == "" {
		return "No files found", nil
	}
	return names.String(), nil
}
