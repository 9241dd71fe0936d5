package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"

	"guardsmith/internal/vet"
)

// fromCold runs a program in a new folder and HOME, and decodes what it prints. It returns the
// CPU seconds of the program and all its children.
func fromCold(result any, program string, args ...string) (float64, error) {
	dir, err := os.MkdirTemp("", "guardsmith-vet-")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(dir)
	var stdout, stderr bytes.Buffer
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &stdout, &stderr
	// Without the last, a library of the scanner's downloads a list of prices.
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "LITELLM_LOCAL_MODEL_COST_MAP=True"}
	err = cmd.Run()
	const incomplete, highFinding = 3, 4
	if slices.Contains([]int{0, incomplete, highFinding}, cmd.ProcessState.ExitCode()) {
		err = json.Unmarshal(stdout.Bytes(), result)
	}
	if err != nil {
		return 0, fmt.Errorf("%s %s: %w\n%s", program, args, err, stderr.Bytes())
	}
	return (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds(), nil
}

func vetOne(dir string) (float64, error) { return fromCold(new(any), *binary, "vet", dir, "--json") }

func scanOne(dir string) (float64, error) {
	return fromCold(new(any), *scanner, "scan", dir, "--format", "json")
}

var scannerSeverities = map[string]vet.Severity{
	"CRITICAL": vet.High, "HIGH": vet.High, "MEDIUM": vet.Medium, "LOW": vet.Low,
}

// vetAll gives all the skills to one process.
func (s *set) vetAll() (err error) {
	var vetted struct{ Skills []vet.Skill }
	// Few at a time keeps a step from timing out for want of a core.
	s.vetSeconds, err = fromCold(&vetted, *binary, "vet", s.dir, "--json", "--jobs", "3")
	if err != nil {
		return err
	}
	for _, k := range s.skills {
		at := slices.IndexFunc(vetted.Skills, func(v vet.Skill) bool { return v.Path == k.dir })
		if at < 0 || vetted.Skills[at].Problem != "" {
			return fmt.Errorf("%s was not vetted", k.dir)
		}
		k.vetted = vetted.Skills[at]
	}
	return nil
}

// scanAll gives all the skills to one process.
func (s *set) scanAll() (err error) {
	var scanned struct {
		Results []struct {
			Path  string `json:"skill_path"`
			Worst string `json:"max_severity"`
		}
	}
	s.scanSeconds, err = fromCold(&scanned, *scanner, "scan-all", s.dir, "--recursive", "--format", "json")
	for _, k := range s.skills {
		for _, result := range scanned.Results {
			if result.Path == k.dir {
				k.scanned, k.wasScanned = scannerSeverities[result.Worst], true
			}
		}
	}
	return err
}
