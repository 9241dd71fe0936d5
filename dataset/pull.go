package dataset

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"

	"guardsmith/internal/fault"
	"guardsmith/internal/textfile"
)

// DefaultRepo is SCOPE-R's repository on the Hugging Face Hub.
const DefaultRepo = "fffovo/SCOPE-R"

const (
	defaultEndpoint = "https://huggingface.co"
	maxPullBytes    = 16 << 30
	pullWorkers     = 6
)

// PullOptions says what to download. Only Dir is required.
type PullOptions struct {
	// Dir receives the repository's files. Open takes the same folder.
	Dir string
	// Repo is "owner/name". It defaults to that of an earlier pull, else DefaultRepo.
	Repo string
	// Revision is a branch, a tag or a commit. It defaults to the commit of an earlier pull,
	// else to main, so pulling again does not update a dataset unless Revision is set.
	Revision string
	// Endpoint is the URL of the Hub or of a mirror.
	Endpoint string
	// Token is sent to the Endpoint alone.
	Token string
	// Progress is called as bytes arrive, one call at a time.
	Progress func(PullProgress)
}

// PullProgress is the state of a download. It counts what was already there.
type PullProgress struct {
	// Path is the file that last made progress.
	Path              string
	Files, TotalFiles int
	Bytes, TotalBytes int64
	// Waiting is set when a pause of that length begins, before a retry.
	Waiting time.Duration
}

// Pulled describes a complete download.
type Pulled struct {
	Dir  string `json:"dir"`
	Repo string `json:"repo"`
	// Revision is the commit.
	Revision string `json:"revision"`
	Files    int    `json:"files"`
	Bytes    int64  `json:"bytes"`
	// Downloaded counts the files that were not there already.
	Downloaded int `json:"downloaded"`
	// BackedUp gives the new places of edited files that were in the way.
	BackedUp []string `json:"backed_up"`
}

// Pull downloads a dataset at one commit, verifies each file against the Hub's
// checksum, and records the commit. Called again, it resumes or repairs.
func Pull(ctx context.Context, options PullOptions) (Pulled, error) {
	return pull(ctx, options, func(ctx context.Context, pause time.Duration) error {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
			return nil
		}
	})
}

func pull(ctx context.Context, options PullOptions, sleep func(context.Context, time.Duration) error) (Pulled, error) {
	if options.Dir == "" {
		return Pulled{}, fault.Inputf("no folder to download into").WithFix("Name one")
	}
	record, err := readPullRecord(options.Dir)
	if err != nil {
		return Pulled{}, err
	}
	d := &download{dir: options.Dir, previous: record.Files, report: options.Progress}
	d.hub, err = newHub(options, record)
	if err != nil {
		return Pulled{}, err
	}
	d.hub.wait = func(ctx context.Context, pause time.Duration) error {
		d.addProgress(PullProgress{Waiting: pause})
		return sleep(ctx, pause)
	}
	d.commit = record.Revision
	resumes := !record.Complete && options.Revision == record.Requested
	if d.commit == "" || options.Revision != "" && !resumes {
		record.Requested = cmp.Or(options.Revision, "main")
		d.commit, err = d.hub.commit(ctx, record.Requested)
		if err != nil {
			return Pulled{}, err
		}
	}
	files, err := d.hub.files(ctx, d.commit)
	if err != nil {
		return Pulled{}, err
	}
	if err := d.hub.unmask(ctx, d.commit, files); err != nil {
		return Pulled{}, err
	}
	d.progress.TotalBytes, err = checkListing(files)
	if err != nil {
		return Pulled{}, err
	}
	d.progress.TotalFiles = len(files)
	record.Format = pullFormat
	record.Repo = d.hub.repo
	record.Revision = d.commit
	if err := d.run(ctx, files, record); err != nil {
		return Pulled{}, err
	}
	slices.Sort(d.backedUp)
	return Pulled{
		Dir: options.Dir, Repo: d.hub.repo, Revision: d.commit, Files: len(files), Bytes: d.progress.TotalBytes,
		Downloaded: d.downloaded, BackedUp: append([]string{}, d.backedUp...),
	}, nil
}

var repoName = regexp.MustCompile(`^\w[\w.-]*/\w[\w.-]*$`)

func newHub(options PullOptions, earlier pullRecord) (hub, error) {
	repo := cmp.Or(options.Repo, earlier.Repo, DefaultRepo)
	if !repoName.MatchString(repo) {
		return hub{}, fault.Inputf("%.200q is not a repository's name", repo).
			WithFix("Write it as owner/name, such as %s", DefaultRepo)
	}
	if earlier.Repo != "" && earlier.Repo != repo {
		return hub{}, fault.Inputf("the folder holds a download of %s", earlier.Repo).At(options.Dir, 0).
			WithFix("Pull %s into another folder", repo)
	}
	endpoint, err := url.Parse(cmp.Or(options.Endpoint, defaultEndpoint))
	if err != nil || endpoint.Host == "" || endpoint.Scheme != "https" && endpoint.Scheme != "http" {
		return hub{}, fault.Inputf("the Hub's endpoint is not an HTTP URL").WithFix("Write it as %s", defaultEndpoint)
	}
	return hub{endpoint: endpoint, repo: repo, token: strings.TrimSpace(options.Token)}, nil
}

// checkListing refuses a hostile listing before anything is written.
func checkListing(files []hubFile) (size int64, err error) {
	const fix = "Check the repository's name and the endpoint; nothing was written"
	if len(files) == 0 {
		return 0, fault.Inputf("the repository has no files at this revision").WithFix(fix)
	}
	// Names are compared in lower case, since macOS treats those that differ in case as one file.
	taken := map[string]bool{}
	for _, file := range files {
		folded := strings.ToLower(file.Path)
		switch {
		case !isPullable(file.Path):
			return 0, fault.Inputf("the repository lists the unsafe path %.200q", file.Path).WithFix(fix)
		case taken[folded]:
			return 0, fault.Inputf("the repository lists %.200q twice", file.Path).WithFix(fix)
		case !hexDigest.MatchString(file.checksum()):
			return 0, fault.Inputf("the repository lists %.200q without a checksum", file.Path).WithFix(fix)
		case file.Size < 0 || file.Size > maxPullBytes-size:
			return 0, fault.Inputf("the repository is larger than the limit of %s", textfile.Size(maxPullBytes)).
				WithFix(fix)
		}
		taken[folded] = true
		size += file.Size
	}
	for _, file := range files {
		for dir := path.Dir(file.Path); dir != "."; dir = path.Dir(dir) {
			if taken[strings.ToLower(dir)] {
				return 0, fault.Inputf("the repository lists %.200q as both a file and a folder", dir).WithFix(fix)
			}
		}
	}
	return size, nil
}

// isPullable accepts only clean relative paths outside pullDir and .git, where a file
// could become a Git hook.
func isPullable(name string) bool {
	local, ok := localPath(name)
	parts := strings.Split(strings.ToLower(name), "/")
	return ok && local == name && parts[0] != pullDir && !slices.Contains(parts, ".git")
}

// run downloads the listed files. The record is marked incomplete until the end, since
// the folder may hold files of two revisions in between.
func (d *download) run(ctx context.Context, files []hubFile, record pullRecord) (err error) {
	if err := os.MkdirAll(filepath.Join(d.dir, pullDir), 0o755); err != nil {
		return d.diskFault(err)
	}
	lock := flock.New(filepath.Join(d.dir, pullDir, "lock"))
	if locked, err := lock.TryLock(); err != nil {
		return d.diskFault(err)
	} else if !locked {
		return fault.Inputf("another pull is writing to this folder").At(d.dir, 0).WithFix("Wait for it to end")
	}
	defer lock.Close()
	d.root, err = os.OpenRoot(d.dir)
	if err != nil {
		return d.diskFault(err)
	}
	defer d.root.Close()

	record.Complete = false
	if err := d.save(record); err != nil {
		return err
	}
	record.Files = make(map[string]string, len(files))
	for _, file := range files {
		record.Files[file.Path] = file.checksum()
	}
	if err := d.removeWithdrawn(record.Files); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(pullWorkers)
	for _, file := range files {
		group.Go(func() error {
			if err := d.fetch(ctx, file); err != nil {
				return fmt.Errorf("%s: %w", file.Path, err)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if err := d.root.RemoveAll(partialDir); err != nil {
		return d.diskFault(err)
	}
	record.Complete = true
	return d.save(record)
}
