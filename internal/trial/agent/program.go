package agent

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"time"
)

// DummyKey is the credential that a program is given. The gateway replaces it.
const DummyKey = "placeholder-key"

// ModelAlias stands for the configured model in a Responses request. The gateway replaces it.
const ModelAlias = "configured-model"

// Find returns the real path of the program that the variable names, or else of
// the one called name on PATH.
func Find(getenv func(string) string, variable, name string) (string, error) {
	path := getenv(variable)
	if path != "" {
		resolved, err := realFile(path)
		if err != nil {
			return "", fmt.Errorf("%s: %w", variable, err)
		}
		return resolved, nil
	}
	for _, dir := range filepath.SplitList(getenv("PATH")) {
		if resolved, err := realFile(filepath.Join(dir, name)); err == nil && filepath.IsAbs(dir) {
			return resolved, nil
		}
	}
	return "", fmt.Errorf("%s is not on PATH, and %s is not set", name, variable)
}

func realFile(path string) (string, error) {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return "", err
	}
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return "", fmt.Errorf("%s is not a file", path)
	}
	return filepath.Abs(path)
}

var versionNumber = regexp.MustCompile(`\d+\.\d+\.\d+`)

// AskVersion runs a program with --version, and with none of the user's
// variables or settings. It runs on the host, so it is never used on what a lab's file names.
func AskVersion(program string) (string, error) {
	home, err := os.MkdirTemp("", "guardsmith-version-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(home)
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, "--version")
	cmd.Dir = home
	cmd.Env = []string{"HOME=" + home, "PATH=/usr/bin:/bin"}
	cmd.WaitDelay = time.Second
	out, err := cmd.CombinedOutput()
	version := versionNumber.Find(out)
	if err == nil && version != nil {
		return string(version), nil
	}
	return "", fmt.Errorf("%s --version gave no version: %q", program, Shorten(fmt.Append(out, err), 400))
}
