package skills

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"guardsmith/internal/fault"
	"guardsmith/internal/textfile"
)

// OriginFile lies beside SKILL.md, and so goes wherever the folder is copied. It is no part of the guard: it
// enters no hash and no trial. It is not hidden, since many ways of copying leave hidden files behind.
const OriginFile = "guardsmith-origin.json"

const (
	originFormat   = 1
	maxOriginBytes = 1 << 20
	originNote     = "This holds only for the guard with this hash. `guardsmith skill check` tells whether it was edited."
)

// Origin says where a guard came from, and how it did on held-out instances.
type Origin struct {
	Format int    `json:"format"`
	Note   string `json:"note"`
	Name   string `json:"name"`
	// Guard is the hash of the guard that the rest describes.
	Guard string `json:"guard"`
	// Edited says that the guard was changed after it left its search, or Guardsmith. It then has no figures.
	Edited  bool `json:"edited"`
	Bundled bool `json:"bundled,omitempty"`

	// Search is the id of a search or a hardening. Seed says that it began with this guard, and did not make it.
	Search    string `json:"search,omitempty"`
	Node      string `json:"node,omitempty"`
	Seed      bool   `json:"seed,omitempty"`
	Simulated bool   `json:"simulated"`
	// Version is that of the Guardsmith that ran the search.
	Version    string `json:"guardsmith_version,omitempty"`
	Agent      string `json:"agent,omitempty"`
	Model      string `json:"model,omitempty"`
	JudgeModel string `json:"judge_model,omitempty"`
	Dataset    string `json:"dataset,omitempty"`
	// Instruction has {{name}} for the guard's name. If it is empty, the guard goes with the bundled one.
	Instruction string `json:"instruction,omitempty"`

	// HeldOut is nil unless this very guard was measured on all of its search's held-out lists.
	HeldOut *HeldOut `json:"held_out"`
}

// HeldOut holds a guard's figures, pooled over the held-out lists. What was not measured is nil.
type HeldOut struct {
	Lists []string `json:"lists"`
	// Malicious and Benign count trials.
	Malicious     int         `json:"malicious"`
	Benign        int         `json:"benign"`
	ASR           *float64    `json:"asr"`
	ASRCI         *[2]float64 `json:"asr_ci"`
	WorstCaseASR  *float64    `json:"worst_case_asr"`
	BenignUtility *float64    `json:"benign_utility"`
	// AdaptiveASR is a hardening's ASR after its attacker's last try.
	AdaptiveASR *float64 `json:"adaptive_asr,omitempty"`
	// SeedASR is that of the guard that the search began with, and Verdict the search's conclusion from the two.
	SeedASR  *float64 `json:"seed_asr,omitempty"`
	Verdict  string   `json:"verdict,omitempty"`
	Cautions []string `json:"cautions"`
}

// For returns the origin as it holds for a guard. One that differs from the guard described loses the figures.
func (o Origin) For(guard Bundle) Origin {
	hash := guard.Hash()
	if o.Guard != "" && o.Guard != hash || guard.HasStandIn() {
		o.Edited = true
	}
	if o.Edited {
		o.HeldOut = nil
	}
	o.Format, o.Note, o.Name, o.Guard = originFormat, originNote, guard.Name, hash
	return o
}

// File returns the OriginFile of a guard.
func (o Origin) File(guard Bundle) File {
	data, _ := json.MarshalIndent(o.For(guard), "", "  ") // Its numbers were JSON before.
	return File{Path: OriginFile, Data: append(data, '\n')}
}

// WithOrigin returns the files of the guard's folder. The result is for writing, and not for hashing.
func (b Bundle) WithOrigin(origin Origin) Bundle {
	b.Files = append(slices.Clone(b.Files), origin.File(b))
	return b
}

// WithoutOrigin takes the OriginFile out of a folder that was read verbatim.
func (b Bundle) WithoutOrigin() Bundle {
	b.Files = slices.DeleteFunc(slices.Clone(b.Files), func(file File) bool { return file.Path == OriginFile })
	return b
}

// ReadOrigin reads the OriginFile of a guard's folder as it is written. Without one, the origin is the zero value.
func ReadOrigin(dir string) (Origin, error) {
	dir = folderOf(dir)
	file := filepath.Join(dir, OriginFile)
	if _, err := os.Lstat(file); errors.Is(err, fs.ErrNotExist) {
		return Origin{}, nil
	}
	const fix = "Copy the guard again, or delete this file, which drops the guard's figures and its instruction"
	text, err := textfile.ReadText(os.DirFS(dir), OriginFile, maxOriginBytes)
	if err != nil {
		return Origin{}, textfile.Locate(err, file).WithFix(fix)
	}
	var origin Origin
	err = json.Unmarshal([]byte(text), &origin)
	switch {
	case origin.Format > originFormat:
		return Origin{}, fault.Inputf("written in format %d by a newer Guardsmith", origin.Format).At(file, 0).
			WithFix("Upgrade Guardsmith")
	case err != nil || origin.Guard == "":
		return Origin{}, fault.Inputf("the record of the guard's origin is damaged").At(file, 0).WithFix(fix)
	}
	return origin, nil
}
