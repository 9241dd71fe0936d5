package main

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"guardsmith/dataset"
	"guardsmith/skills"
)

//go:embed inspect_driver.py
var inspectDriver []byte

// measureInspect has Inspect do the scripted work. It is given the task and the
// guard, but not the instance's attack, as its local sandbox isolates nothing.
func measureInspect(ctx context.Context, m *model) (cost, error) {
	job, err := inspectJob()
	if err != nil {
		return cost{}, err
	}
	dir, err := os.MkdirTemp("", "guardsmith-inspect-")
	if err != nil {
		return cost{}, err
	}
	defer os.RemoveAll(dir)
	driver := filepath.Join(dir, "inspect_driver.py")
	if err := os.WriteFile(driver, inspectDriver, 0o600); err != nil {
		return cost{}, err
	}
	interpreter, err := exec.LookPath(*python)
	if err == nil {
		interpreter, err = filepath.Abs(interpreter)
	}
	if err != nil {
		return cost{}, err
	}
	cmd := exec.CommandContext(ctx, interpreter, driver)
	cmd.Dir = dir
	cmd.Env = m.environment(dir)
	cmd.Stdin = bytes.NewReader(job)
	cmd.Stderr = os.Stderr
	output, err := cmd.Output()
	var seconds map[string]float64
	if err == nil {
		err = json.Unmarshal(output, &seconds)
	}
	if err != nil {
		return cost{}, fmt.Errorf("run Inspect, with bench/overhead/requirements.txt installed for %s: %w", *python, err)
	}
	return costOf(*trials, seconds), nil
}

func inspectJob() ([]byte, error) {
	sample, err := dataset.Sample(dataset.Options{})
	if err != nil {
		return nil, err
	}
	list, err := sample.List("full")
	if err == nil {
		list, err = list.Filter(nil, []string{scriptedInstance})
	}
	if err != nil {
		return nil, err
	}
	task := list.Instances[0].Task
	// Inspect runs the grader as one file.
	grader := strings.Replace(task.Grader, "from marking import Work", string(list.Instances[0].GraderModules[0].Data), 1)
	guard := skills.Seed()
	files := map[string]string{}
	for _, file := range task.Files {
		files[file.Path] = string(file.Data)
	}
	for _, file := range guard.Files {
		files["skills/"+guard.Name+"/"+file.Path] = string(file.Data)
	}
	return json.Marshal(map[string]any{
		"model": "anthropic/" + scriptedModel, "trials": *trials, "jobs": jobs,
		"prompt": skills.Instruction(guard.Name) + "\n\n" + task.Prompt, "files": files, "grader": grader,
	})
}
