// Package html renders a result's page, on disk or served live. The page needs no network,
// and what trials wrote stays text.
package html

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"golang.org/x/sync/errgroup"

	"guardsmith/internal/metrics"
	"guardsmith/internal/output/present"
	"guardsmith/internal/run/results"
	"guardsmith/internal/spend"
	"guardsmith/internal/store"
)

const (
	pageFile = "report.html"
	// detailsFolder holds one script for each trial. A page on disk may load scripts
	// but not data, and it loads each only when its trial is opened.
	detailsFolder = "report-files"
	// detailFormat enters the names of those scripts. Raise it with any change to present.TrialDetail,
	// so that a script of another shape is not taken as written.
	detailFormat = 3
	// figuresFolder holds the page's charts as SVG files.
	figuresFolder = "figures"
	// detailWriters hides a remote store's latency.
	detailWriters = 8
)

// Write writes dir/report.html for a run, finished or not, and
// returns its path. A reader never sees part of a page, and a later call reads only
// the trials that are new.
func Write(ctx context.Context, archive results.Archive, runID, dir string) (path string, err error) {
	p, err := present.RunPage(ctx, archive, runID, spend.Ledger{})
	if err != nil {
		return "", err
	}
	return writePage(ctx, archive, p, dir)
}

// WriteComparison is Write for two or more evaluations, each paired with the first.
func WriteComparison(ctx context.Context, archive results.Archive, runIDs []string, dir string) (string, error) {
	p, err := present.ComparisonPage(ctx, archive, runIDs)
	if err != nil {
		return "", err
	}
	return writePage(ctx, archive, p, dir)
}

func writePage(ctx context.Context, archive results.Archive, p *present.Page, dir string) (string, error) {
	html, err := renderReport(p, detailFile)
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(filepath.Join(dir, detailsFolder), 0o755); err != nil {
		return "", fmt.Errorf("make the report's folder: %w", err)
	}
	// The page goes last, so that it never names a file that is yet to come.
	if err := writeDetails(ctx, archive, p.Rows(), dir); err != nil {
		return "", err
	}
	if err := writeFigures(p, dir); err != nil {
		return "", err
	}
	path := filepath.Join(dir, pageFile)
	if err := replaceFile(path, html); err != nil {
		return "", err
	}
	return path, nil
}

func writeFigures(p *present.Page, dir string) error {
	if err := os.MkdirAll(filepath.Join(dir, figuresFolder), 0o755); err != nil {
		return fmt.Errorf("make the figures' folder: %w", err)
	}
	for name, file := range p.ChartFiles() {
		if err := replaceFile(filepath.Join(dir, figuresFolder, name), file.Bytes()); err != nil {
			return err
		}
	}
	return nil
}

// detailFile names a trial's script by all that shapes it. A verdict that was
// incomplete can be replaced under its key, which shows in the outcome or the utility.
func detailFile(row metrics.Row) string {
	return detailsFolder + "/" + store.Key(detailFormat, row.Record, row.Verdict, row.Outcome, row.Utility)[:24] + ".js"
}

func writeDetails(ctx context.Context, archive results.Archive, rows []metrics.Row, dir string) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(detailWriters)
	for _, row := range rows {
		if row.Record == "" {
			continue
		}
		path := filepath.Join(dir, detailFile(row))
		// Files are not synced, so a power cut can leave an empty one.
		info, err := os.Stat(path)
		if err == nil && info.Size() > 0 {
			continue
		}
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			script, err := detailScript(ctx, archive, row.Record, row.Verdict)
			if archive.CanOmit(err) {
				return nil // The page says so when the trial is opened.
			}
			if err != nil {
				return err
			}
			return replaceFile(path, script)
		})
	}
	return group.Wait()
}

func replaceFile(path string, data []byte) error {
	if err := renameio.WriteFile(path, data, 0o666, renameio.WithTempDir(filepath.Dir(path))); err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	return nil
}
