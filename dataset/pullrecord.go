package dataset

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"guardsmith/internal/fault"
	"guardsmith/internal/textfile"
)

// Pull keeps its state in a hidden folder of the download.
const (
	pullDir        = ".guardsmith-pull"
	pullRecordFile = pullDir + "/revision.json"
	pullFormat     = 1
)

// pullRecord says what a folder was downloaded from.
type pullRecord struct {
	Format   int    `json:"format"`
	Repo     string `json:"repo"`
	Revision string `json:"revision"`
	// Requested is the branch, tag or commit that Revision was resolved from.
	Requested string `json:"requested"`
	Complete  bool   `json:"complete"`
	// Files gives the checksums of the last complete download, by path. They tell
	// a file that the user has edited from one that is merely out of date.
	Files map[string]string `json:"files"`
}

// readPullRecord returns the zero record for a folder that was never pulled into.
func readPullRecord(dir string) (pullRecord, error) {
	var record pullRecord
	file := filepath.Join(dir, pullRecordFile)
	data, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return record, nil
	} else if err != nil {
		return record, textfile.Explain(err, file)
	}
	if err := json.Unmarshal(data, &record); err != nil {
		return record, fault.Inputf("the record of the download is damaged: %w", err).At(file, 0).
			WithFix("Delete it and run `guardsmith dataset pull` again, which keeps the files that are right")
	}
	if record.Format > pullFormat {
		return record, fault.Inputf("written in format %d by a newer Guardsmith", record.Format).At(file, 0).
			WithFix("Upgrade Guardsmith")
	}
	return record, nil
}

// pulledRevision returns the revision of a download or of its dataset/ folder.
// It refuses an unfinished one, which could pass for a smaller dataset.
func pulledRevision(dir string) (string, error) {
	candidates := []string{dir}
	absolute, err := filepath.Abs(dir)
	if err == nil && filepath.Base(absolute) == "dataset" {
		candidates = append(candidates, filepath.Dir(absolute))
	}
	for _, candidate := range candidates {
		record, err := readPullRecord(candidate)
		switch {
		case err != nil:
			return "", err
		case record.Complete:
			return record.Revision, nil
		case record.Revision != "":
			return "", fault.Inputf("the download did not finish").At(candidate, 0).
				WithFix("Run `guardsmith dataset pull` again to resume it")
		}
	}
	return "", nil
}
