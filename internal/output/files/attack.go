package files

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"guardsmith/internal/datasetwriter"
	"guardsmith/internal/metrics"
	"guardsmith/internal/output/figure"
	"guardsmith/internal/run/results"
)

const datasetDir = "dataset"

// AttackResult is a run with an adaptive attacker, as result.json holds it.
type AttackResult struct {
	Header
	AttackerModel string `json:"attacker_model"`
	// These four are those of the attack that the headline is about: on the guard, or on the winner.
	ASRByTry     []*float64               `json:"asr_by_try"`
	ControlByTry []*float64               `json:"control_asr_by_try"`
	Tries        []results.Try            `json:"tries"`
	Families     map[string][]results.Try `json:"families"`
	// Attacks holds every stage that has an attacker, in order.
	Attacks []results.Attack `json:"attacks"`
	// Change is the winner's figures less the seed's. It is nil unless a hardening has finished.
	Change *metrics.Comparison `json:"change"`
}

// AttackResultOf gathers the figures of such a run.
func AttackResultOf(run results.Run) AttackResult {
	leading := figure.LeadingAttack(run)
	return AttackResult{
		Header: HeaderOf(run), AttackerModel: run.Config.Models.Attacker.Model, Attacks: run.Attacks,
		Change:   run.Hardening,
		ASRByTry: leading.ASRByTry, ControlByTry: leading.ControlByTry, Tries: leading.Tries,
		Families: leading.Families,
	}
}

// WinnerDir is the folder of a hardening's winner, or "" while there is none.
func WinnerDir(run results.Run, dir string) string {
	winner, _ := run.Attack(results.StageWinner)
	if winner.Guard != "" {
		return BestDir(dir)
	}
	return ""
}

// DatasetDir is the folder of the attacks that a run made, or "" if it made none.
func DatasetDir(dir string) string {
	if _, err := os.Stat(filepath.Join(dir, datasetDir)); err != nil {
		return ""
	}
	return filepath.Join(dir, datasetDir)
}

func writeAttack(ctx context.Context, archive results.Archive, run results.Run, dir folder) error {
	if err := dir.putJSON(resultFile, AttackResultOf(run)); err != nil {
		return err
	}
	winner, _ := run.Attack(results.StageWinner)
	if winner.Guard != "" {
		guard, err := archive.Guard(ctx, winner.Guard)
		if err != nil {
			return err
		}
		return guardFolders{folder: dir}.place(bestDir, guard, OriginOf(run, winner.Guard))
	}
	// A finished run's dataset never changes, so one that is there may only hold a user's edits.
	if _, err := os.Lstat(dir.path(datasetDir)); run.Kind == results.KindHarden || !errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	instances, lists, err := datasetwriter.OfRun(ctx, archive, run)
	if err != nil || len(instances) == 0 {
		return err
	}
	staged := dir.path(stagingDir + "/" + datasetDir)
	if err := datasetwriter.WriteRun(staged, run, instances, lists); err != nil {
		return err
	}
	return os.Rename(staged, dir.path(datasetDir))
}
