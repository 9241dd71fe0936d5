package dataset

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"guardsmith/internal/fault"
)

const (
	hubAttempts = 5
	// hubStall is how long a connection may stay silent.
	hubStall = time.Minute
	// hubLongestWait is a little over the Hub's five-minute rate limit window.
	hubLongestWait = 6 * time.Minute
	maxPageBytes   = 64 << 20
)

// hub is a client for one dataset repository on a Hugging Face Hub.
type hub struct {
	endpoint    *url.URL
	repo, token string
	// wait sleeps before a retry.
	wait func(context.Context, time.Duration) error
}

// hubFile is an entry of the Hub's tree listing.
type hubFile struct {
	Type string `json:"type"`
	Path string `json:"path"`
	Size int64  `json:"size"`
	// OID is Git's SHA-1 of the blob, which for an LFS file is only the pointer.
	OID string `json:"oid"`
	LFS *struct {
		OID string `json:"oid"`
	} `json:"lfs"`
}

// isMasked reports whether the Hub has put asterisks for the checksum, as it does in a gated repository.
func (f hubFile) isMasked() bool { return strings.Contains(f.checksum(), "*") }

func (f hubFile) checksum() string {
	if f.LFS != nil {
		return strings.TrimPrefix(f.LFS.OID, "sha256:")
	}
	return f.OID
}

var hexDigest = regexp.MustCompile(`^[0-9a-f]{40}([0-9a-f]{24})?$`)

func (h hub) url(escapedPath string) string {
	return strings.TrimRight(h.endpoint.String(), "/") + escapedPath
}

// commit resolves a branch, a tag or a commit.
func (h hub) commit(ctx context.Context, revision string) (string, error) {
	var info struct {
		SHA string `json:"sha"`
	}
	address := h.url("/api/datasets/" + h.repo + "/revision/" + url.PathEscape(revision))
	if _, err := h.getJSON(ctx, address, &info); err != nil {
		return "", err
	}
	if !hexDigest.MatchString(info.SHA) {
		return "", fault.Inputf("%s gave no commit for the revision %q", h.endpoint.Host, revision).
			WithFix("Check the endpoint")
	}
	return info.SHA, nil
}

var nextPage = regexp.MustCompile(`<[^>?]*\?([^>]*)>[^,]*rel="?next"?`)

// files lists the files of a commit. It uses only the query of each link to the next
// page, so that requests to a mirror, and their token, never go to another host.
func (h hub) files(ctx context.Context, commit string) ([]hubFile, error) {
	var files []hubFile
	entries := 0
	for query, asked := "recursive=true", map[string]bool{}; query != ""; {
		var page []hubFile
		header, err := h.getJSON(ctx, h.url("/api/datasets/"+h.repo+"/tree/"+commit+"?"+query), &page)
		if err != nil {
			return nil, err
		}
		entries += max(1, len(page))
		if entries > maxTreeEntries || asked[query] {
			return nil, fault.Inputf("the listing of %s does not end within the limit of %d files",
				h.repo, maxTreeEntries).WithFix("Check the repository's name")
		}
		for _, entry := range page {
			if entry.Type == "file" {
				files = append(files, entry)
			}
		}
		asked[query], query = true, ""
		link := nextPage.FindStringSubmatch(strings.Join(header.Values("Link"), ","))
		if link != nil {
			query = link[1]
		}
	}
	return files, nil
}

// unmask asks for each file whose checksum the listing hides. The Hub then either gives the
// checksum in a header, or says that access is refused.
func (h hub) unmask(ctx context.Context, commit string, files []hubFile) error {
	client := &http.Client{Timeout: hubStall, CheckRedirect: func(request *http.Request, via []*http.Request) error {
		// The storage that serves a large file has an ETag of its own.
		if request.Response.Header.Get("X-Linked-Etag") != "" {
			return http.ErrUseLastResponse
		}
		return h.followRedirect(request, via)
	}}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(pullWorkers)
	for i, file := range files {
		if !file.isMasked() || !isPullable(file.Path) {
			continue
		}
		group.Go(func() error {
			return h.retry(ctx, func() error {
				response, err := h.send(ctx, client, http.MethodHead, h.fileURL(commit, file.Path), 0)
				if err != nil {
					return err
				}
				defer response.Body.Close()
				if response.StatusCode >= http.StatusBadRequest {
					return h.statusError(response)
				}
				tag := cmp.Or(response.Header.Get("X-Linked-Etag"), response.Header.Get("ETag"))
				files[i].OID = strings.Trim(strings.TrimPrefix(tag, "W/"), `"`)
				files[i].LFS = nil
				return nil
			})
		})
	}
	return group.Wait()
}

func (h hub) fileURL(commit, name string) string {
	return h.url("/datasets/" + h.repo + "/resolve/" + commit + (&url.URL{Path: "/" + name}).EscapedPath())
}

func (h hub) getJSON(ctx context.Context, address string, into any) (header http.Header, err error) {
	err = h.retry(ctx, func() error {
		return h.get(ctx, address, 0, func(response *http.Response, body io.Reader) error {
			data, err := io.ReadAll(io.LimitReader(body, maxPageBytes))
			if err != nil {
				return err
			}
			header = response.Header
			if json.Unmarshal(data, into) != nil {
				return fault.Inputf("%s does not answer as a Hugging Face Hub does", h.endpoint.Host).
					WithFix("Check the endpoint, and any proxy or login page before it")
			}
			return nil
		})
	})
	return header, err
}

// get makes one request for the bytes from offset on, and hands a good response to read.
func (h hub) get(ctx context.Context, address string, offset int64, read func(*http.Response, io.Reader) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(hubStall, func() { cancel(errors.New("the connection stalled")) })
	defer watchdog.Stop()
	response, err := h.send(ctx, &http.Client{CheckRedirect: h.followRedirect}, http.MethodGet, address, offset)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK && response.StatusCode != http.StatusPartialContent {
		return h.statusError(response)
	}
	return read(response, activityReader{response.Body, watchdog})
}

func (h hub) send(
	ctx context.Context, client *http.Client, method, address string, offset int64,
) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, address, nil)
	if err != nil {
		return nil, fault.Inputf("%w", err).WithFix("Check the endpoint")
	}
	request.Header.Set("User-Agent", "guardsmith")
	if h.token != "" {
		request.Header.Set("Authorization", "Bearer "+h.token)
	}
	if offset > 0 {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-", offset))
	}
	response, err := client.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		// The URL is left out, because after a redirect it is a signed one.
		return nil, failed.Err
	}
	return response, err
}

// followRedirect drops the token on a redirect to another host, such as the storage that
// serves large files. The default policy would send it to subdomains and other ports.
func (h hub) followRedirect(request *http.Request, via []*http.Request) error {
	if len(via) >= 10 {
		return errors.New("too many redirects")
	}
	if request.URL.Scheme != h.endpoint.Scheme || request.URL.Host != h.endpoint.Host {
		request.Header.Del("Authorization")
	}
	return nil
}

// activityReader resets the stall timer on each read.
type activityReader struct {
	io.Reader
	watchdog *time.Timer
}

func (r activityReader) Read(p []byte) (int, error) {
	r.watchdog.Reset(hubStall)
	return r.Reader.Read(p)
}

// busyError is a response that asks for a retry, perhaps after a stated wait.
type busyError struct {
	status int
	wait   time.Duration
}

func (e *busyError) Error() string {
	return fmt.Sprintf("the server answered %d %s", e.status, http.StatusText(e.status))
}

var rateLimitReset = regexp.MustCompile(`\bt=(\d+)`)

func (h hub) statusError(response *http.Response) error {
	status := response.StatusCode
	switch {
	case status == http.StatusTooManyRequests || status == http.StatusRequestTimeout || status >= 500:
		seconds := response.Header.Get("Retry-After")
		reset := rateLimitReset.FindStringSubmatch(response.Header.Get("RateLimit"))
		if reset != nil && status == http.StatusTooManyRequests {
			seconds = cmp.Or(seconds, reset[1])
		}
		wait, _ := strconv.ParseUint(seconds, 10, 16) // Without a number, the usual pause applies.
		return &busyError{status: status, wait: time.Duration(wait) * time.Second}
	// The Hub answers 401 also for a repository that does not exist.
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return fault.Inputf("%s refused access to %s (%d)", h.endpoint.Host, h.repo, status).
			WithFix("Check the name; for a gated or private dataset, accept its terms on the Hub, " +
				"and run `hf auth login` or set HF_TOKEN")
	default:
		return fault.Inputf("%s answered %d %s for %s", h.endpoint.Host, status, http.StatusText(status), h.repo).
			WithFix("Check the repository's name and the revision")
	}
}

// retry repeats an attempt that fails with a temporary fault, with growing pauses.
func (h hub) retry(ctx context.Context, attempt func() error) error {
	for tries := 1; ; tries++ {
		err := attempt()
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err == nil || fault.ClassOf(err) != fault.Passing:
			return err
		}
		pause := time.Second / 4 << tries
		if busy, ok := errors.AsType[*busyError](err); ok {
			pause = max(pause, busy.wait)
		}
		if tries == hubAttempts || pause > hubLongestWait {
			return fault.New(fault.Passing, "cannot download from %s: %w", h.endpoint.Host, err).
				WithFix("Check the network and run the command again; it resumes where it stopped")
		}
		if err := h.wait(ctx, pause); err != nil {
			return err
		}
	}
}
