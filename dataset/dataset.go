package dataset

import (
	"embed"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"sync"

	"guardsmith/internal/fault"
	"guardsmith/internal/textfile"
	"guardsmith/skills"
)

// The folders of the layout.
const (
	tasksDir        = "tasks"
	attackTasksDir  = "tasks/tasks-skill"
	benignTasksDir  = "tasks/tasks-benign"
	attackSkillsDir = "injected-skills"
	benignSkillsDir = "benign-skills"
	metadataDir     = "attack-metadata"
	metadataFile    = "attack_metadata.json"
	listsDir        = "split"
	assetsDir       = "assets"
	scriptsDir      = "scripts"
)

// Limits, all far above real use.
const (
	maxTaskBytes     = 4 << 20
	maxMetadataBytes = 1 << 20
	maxListBytes     = 64 << 20
	maxFixtureBytes  = 32 << 20 // Of one task, all together.
	maxFixtures      = 1000
	maxRows          = 100_000
	maxTreeEntries   = 200_000
	maxTreeDepth     = 16
	maxTimeout       = 24 * 60 * 60
)

//go:embed all:sample
var sampleFiles embed.FS

// Options adjusts how a dataset is read.
type Options struct {
	// Assets is a folder of fixtures that is searched before the dataset's assets/.
	Assets string
	// NoBenignSkills gives no benign row a skill, as in the paper.
	NoBenignSkills bool
}

// Dataset is an opened dataset. It reads each file once, when it is first
// needed, and is safe for concurrent use. Its errors name the file and the line.
type Dataset struct {
	root     folder
	assets   []folder
	options  Options
	revision string

	mu           sync.Mutex
	tasks        memo[taskIndex]
	fixtures     memo[[]byte]
	skills       memo[*skills.Bundle]
	metadata     memo[attackMetadata]
	benignSkills memo[pairing]
}

// Open opens a download of SCOPE-R, its dataset/ folder, or any folder in that
// layout. No path or link in it can lead to a file outside it.
func Open(dir string, options Options) (*Dataset, error) {
	const fix = "Name a folder in SCOPE-R's layout; `guardsmith dataset pull` downloads one"
	if _, err := os.ReadDir(dir); err != nil {
		return nil, textfile.Explain(err, dir).WithFix(fix)
	}
	revision, err := pulledRevision(dir)
	if err != nil {
		return nil, err
	}
	for _, candidate := range []string{dir, filepath.Join(dir, "dataset")} {
		if _, err := os.Lstat(filepath.Join(candidate, tasksDir)); err != nil {
			continue
		}
		root, err := openFolder(candidate)
		if err != nil {
			return nil, err
		}
		return newDataset(root, revision, options)
	}
	return nil, fault.Inputf("not a dataset: it has neither tasks/ nor dataset/tasks/").At(dir, 0).WithFix(fix)
}

// Sample opens the bundled sample, which is model-written and is not SCOPE-R.
func Sample(options Options) (*Dataset, error) {
	files, err := fs.Sub(sampleFiles, "sample")
	if err != nil {
		return nil, err
	}
	return newDataset(folder{fsys: files, dir: "sample"}, "", options)
}

func newDataset(root folder, revision string, options Options) (*Dataset, error) {
	d := &Dataset{root: root, revision: revision, options: options}
	if options.Assets != "" {
		assets, err := openAssets(options.Assets)
		if err != nil {
			return nil, err
		}
		d.assets = append(d.assets, assets)
	}
	own, err := fs.Sub(root.fsys, assetsDir)
	if err != nil {
		return nil, err
	}
	d.assets = append(d.assets, folder{fsys: own, dir: root.displayPath(assetsDir)})
	return d, nil
}

// Revision returns the commit that Pull downloaded, or "" for any other dataset.
func (d *Dataset) Revision() string { return d.revision }

// folder is a tree of files that no path or link can leave.
type folder struct {
	fsys fs.FS
	// dir is the folder's path as messages show it.
	dir string
}

// openFolder leaves it to os.Root's finalizer to close the folder.
func openFolder(dir string) (folder, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return folder{}, textfile.Explain(err, dir)
	}
	return folder{fsys: root.FS(), dir: dir}, nil
}

func openAssets(dir string) (folder, error) {
	assets, err := openFolder(dir)
	if err != nil {
		return folder{}, textfile.Locate(err, dir).WithFix("Give --assets the folder that holds the tasks' fixtures")
	}
	return assets, nil
}

func (f folder) displayPath(name string) string {
	return filepath.Join(f.dir, filepath.FromSlash(name))
}

// locate turns the name in an error about one of the folder's files into the
// path that the user can open.
func (f folder) locate(err error) *fault.Error {
	var name string
	if located, ok := errors.AsType[*fault.Error](err); ok {
		name = located.File
	}
	return textfile.Locate(err, f.displayPath(name))
}

func (f folder) readText(name string, limit int64) (string, error) {
	text, err := textfile.ReadText(f.fsys, name, limit)
	if err != nil {
		return "", f.locate(err)
	}
	return text, nil
}

// filesUnder lists the files at any depth under dir, sorted, without hidden
// ones. A missing dir has none.
func (f folder) filesUnder(dir string) ([]string, error) {
	var files []string
	entries := 0
	var visit func(current string, depth int) error
	visit = func(current string, depth int) error {
		children, err := fs.ReadDir(f.fsys, current)
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err != nil {
			return textfile.Explain(err, f.displayPath(current))
		}
		entries += len(children)
		if entries > maxTreeEntries || depth > maxTreeDepth {
			return fault.Inputf("past the limit of %d files, or of %d levels of folders", maxTreeEntries, maxTreeDepth).
				At(f.displayPath(dir), 0).
				WithFix("Remove what does not belong to the dataset, and any link to a folder above it")
		}
		for _, child := range children {
			name := path.Join(current, child.Name())
			switch {
			case child.Name()[0] == '.' || textfile.IsFileManagerFile(child.Name()):
			case child.IsDir() || child.Type() == fs.ModeSymlink && f.isDir(name):
				if err := visit(name, depth+1); err != nil {
					return err
				}
			default:
				files = append(files, name)
			}
		}
		return nil
	}
	if err := visit(dir, 0); err != nil {
		return nil, err
	}
	return files, nil
}

func (f folder) isDir(name string) bool {
	info, err := fs.Stat(f.fsys, name)
	return err == nil && info.IsDir()
}

// memo caches the value or the error of each read, by name.
type memo[T any] map[string]func() (T, error)

func (m *memo[T]) get(name string, read func() (T, error)) (T, error) {
	if *m == nil {
		*m = memo[T]{}
	}
	if (*m)[name] == nil {
		(*m)[name] = sync.OnceValues(read)
	}
	return (*m)[name]()
}
