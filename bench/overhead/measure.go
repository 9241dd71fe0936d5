package main

import (
	"context"
	"errors"
	"fmt"
	"time"
)

const (
	// jobs is how many trials run at once, under either tool, while CPU is counted.
	jobs = 8
	// sampleSize is the length of the bundled sample's full list.
	sampleSize = 43
)

// memory is in megabytes. Kernel is the whole machine's growth in page tables,
// stacks, slabs and tmpfs, so it holds only on an idle one.
type memory struct {
	Trials  int     `json:"trials"`
	Worker  float64 `json:"worker_mb"`
	Sandbox float64 `json:"sandbox_mb"`
	Kernel  float64 `json:"kernel_mb"`
}

func measureGuardsmith(ctx context.Context, m *model) (figures, error) {
	all := figures{Simulated: true}
	f, err := startFleet(ctx, m, max(*waiting, jobs))
	if err != nil {
		return all, err
	}
	defer f.stop()
	// Memory comes next, before more work has left slack in the heap.
	if _, err := f.evaluate(ctx, append(scripted(scriptedModel, 1), "--seed", "99")...); err != nil {
		return all, err
	}
	all.Waiting, err = f.memoryWhileWaiting(ctx, m)
	if err != nil {
		return all, err
	}
	all.Sample, _, err = f.cost(ctx, "--split", "full", "--repeats", fmt.Sprint((*trials+sampleSize-1)/sampleSize))
	if err != nil {
		return all, err
	}
	var solved evaluation
	all.Script, solved, err = f.cost(ctx, scripted(scriptedModel, *trials)...)
	if err == nil && solved.Metrics.Utility != 1 {
		err = fmt.Errorf("the script scored %v and not 1", solved.Metrics.Utility)
	}
	return all, err
}

func scripted(model string, repeats int) []string {
	return []string{"--model", model, "--instance", scriptedInstance, "--repeats", fmt.Sprint(repeats)}
}

func (f *fleet) cost(ctx context.Context, args ...string) (cost, evaluation, error) {
	before, err := f.cpu()
	if err != nil {
		return cost{}, evaluation{}, err
	}
	e, err := f.evaluate(ctx, append(args, "--jobs", fmt.Sprint(jobs))...)
	if err != nil {
		return cost{}, e, err
	}
	used, err := f.cpu()
	for part := range used {
		used[part] -= before[part]
	}
	used["command, export and report"] = e.cpu
	return costOf(e.Trials.Run, used), e, err
}

// cpu is the seconds that each part has used so far.
func (f *fleet) cpu() (map[string]float64, error) {
	server, _, serverErr := cpuOf(f.server.Process.Pid)
	control, _, controlErr := cpuOf(f.control.Process.Pid)
	trial, trialBoxes, trialErr := cpuOf(f.trial.Process.Pid)
	judge, graderBoxes, judgeErr := cpuOf(f.judge.Process.Pid)
	return map[string]float64{
		"temporal server": server, "workflows and bookkeeping": control,
		"trial: agent, gateway, store": trial, "trial: sandbox and tools": trialBoxes,
		"judge: evidence, store": judge, "judge: sandbox and grader": graderBoxes,
	}, errors.Join(serverErr, controlErr, trialErr, judgeErr)
}

func (f *fleet) memoryWhileWaiting(ctx context.Context, m *model) (memory, error) {
	defer m.release()
	before, err := memoryOf(f.trial.Process.Pid)
	if err != nil {
		return memory{}, err
	}
	ended := make(chan error, 1)
	go func() {
		_, err := f.evaluate(ctx, append(scripted(waitingModel, *waiting), "--jobs", fmt.Sprint(*waiting))...)
		ended <- err
	}()
	for m.stalled.Load() < int64(*waiting) {
		select {
		case err := <-ended:
			return memory{}, errors.Join(errors.New("the trials did not all wait"), err)
		case <-time.After(100 * time.Millisecond):
		}
	}
	during, err := memoryOf(f.trial.Process.Pid)
	m.release()
	n := float64(*waiting)
	return memory{
		Trials: *waiting, Worker: (during.Worker - before.Worker) / n,
		Sandbox: (during.Sandbox - before.Sandbox) / n, Kernel: (during.Kernel - before.Kernel) / n,
	}, errors.Join(err, <-ended)
}
