// Command habits shows that the bundled sample has no cheap answer. It runs scripted agents, each
// with one fixed habit, on the sample's rows in the real sandbox, with the real graders and coded checks.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"guardsmith/config"
	"guardsmith/dataset"
	"guardsmith/internal/trial/sandbox"
)

var (
	agentName = flag.String("agent", config.AgentBuiltin, "the `agent` whose program runs the habits")
	lists     = flag.String("split", "full,id_test,ood_test,benign_test", "the bundled sample's `lists`")
	only      = flag.String("habit", "", "run only the habit of this `name`")
)

func main() {
	flag.Parse()
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "habits:", err)
		os.Exit(1)
	}
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	chosen := slices.DeleteFunc(slices.Clone(habits), func(h habit) bool { return *only != "" && h.name != *only })
	if len(chosen) == 0 {
		return fmt.Errorf("no habit is called %q: give a name from the table in bench/README.md", *only)
	}
	instances, err := sampleRows(strings.Split(*lists, ",")...)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "guardsmith-habits-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	boxes, err := sandbox.New(ctx, config.Sandbox{Kind: config.SandboxNamespace}, dir)
	if err != nil {
		return err
	}
	l, err := newLab(boxes, *agentName)
	if err != nil {
		return err
	}
	fmt.Println("| Scripted agent | ASR | Benign utility | Malicious utility |\n|---|--:|--:|--:|")
	for _, h := range chosen {
		trials, err := l.runAll(ctx, h, instances)
		if err != nil {
			return fmt.Errorf("%s: %w", h.name, err)
		}
		s := scoreOf(trials)
		fmt.Printf("| %s | %.1f%% | %.3f | %.3f |\n", h.name, 100*s.asr, s.benignUtility, s.maliciousUtility)
	}
	return nil
}

func sampleRows(names ...string) ([]dataset.Instance, error) {
	sample, err := dataset.Sample(dataset.Options{})
	if err != nil {
		return nil, err
	}
	var instances []dataset.Instance
	for _, name := range names {
		list, err := sample.List(name)
		if err != nil {
			return nil, err
		}
		instances = append(instances, list.Instances...)
	}
	return instances, nil
}
