package html

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/net/html"
	"golang.org/x/sync/errgroup"

	"guardsmith/internal/fault"
	"guardsmith/internal/metrics"
	"guardsmith/internal/run/results"
	"guardsmith/internal/store"
)

// write returns the path of the report of one run, or of the comparison of several.
func (l *fixture) write(ids ...string) string {
	l.Helper()
	var path string
	var err error
	if len(ids) == 1 {
		path, err = Write(l.Context(), l.Archive, ids[0], filepath.Join(l.TempDir(), "a folder #1"))
	} else {
		path, err = WriteComparison(l.Context(), l.Archive, ids, l.TempDir())
	}
	require.NoError(l, err)
	return path
}

// textOf returns the words of the first element in a file that has an attribute with the value.
func textOf(t testing.TB, path, attributeValue string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	document, err := html.Parse(strings.NewReader(string(data)))
	require.NoError(t, err)
	for node := range document.Descendants() {
		for _, attribute := range node.Attr {
			if attribute.Val != attributeValue {
				continue
			}
			var words []string
			for inner := range node.Descendants() {
				if inner.Type == html.TextNode {
					words = append(words, strings.Fields(inner.Data)...)
				}
			}
			return strings.Join(words, " ")
		}
	}
	return ""
}

type countingStore struct {
	store.Store
	records atomic.Int64
}

func (s *countingStore) Get(ctx context.Context, key string) ([]byte, error) {
	if strings.HasPrefix(key, results.RecordKey("")) {
		s.records.Add(1)
	}
	return s.Store.Get(ctx, key)
}

func TestWritingAgainReadsOnlyWhatChanged(t *testing.T) {
	l, dir := newFixture(t), t.TempDir()
	l.Evaluation("e1", "test", "AARRC")
	counting := &countingStore{Store: l.Archive.Store}
	recordsRead := func() int64 {
		_, err := Write(t.Context(), results.Archive{Store: counting}, "e1", dir)
		require.NoError(t, err)
		return counting.records.Swap(0)
	}
	require.EqualValues(t, 5, recordsRead())
	require.EqualValues(t, 0, recordsRead())

	job, err := l.Archive.Job(t.Context(), "e1", "guard-test")
	require.NoError(t, err)
	require.NoError(t, os.Truncate(filepath.Join(dir, detailFile(job.Rows[0])), 0))
	job.Rows[1].Outcome = metrics.Resisted
	require.NoError(t, l.Archive.SaveJob(t.Context(), "e1", job))
	require.EqualValues(t, 2, recordsRead(), "the emptied file and the trial that was judged again")
}

func TestWritersAtOnceLeaveAWholeReport(t *testing.T) {
	l, dir := newFixture(t), t.TempDir()
	l.Evaluation("e1", "test", "AARRC")
	var writers errgroup.Group
	for range 4 {
		writers.Go(func() error {
			_, err := Write(t.Context(), l.Archive, "e1", dir)
			return err
		})
	}
	require.NoError(t, writers.Wait())
	alone, err := os.ReadFile(l.write("e1"))
	require.NoError(t, err)
	together, err := os.ReadFile(filepath.Join(dir, "report.html"))
	require.NoError(t, err)
	require.Equal(t, string(alone), string(together))
	details, err := os.ReadDir(filepath.Join(dir, detailsFolder))
	require.NoError(t, err)
	require.Len(t, details, 5)
}

// unreachableKey is a store that fails to answer for one key.
type unreachableKey struct {
	store.Store
	key string
}

func (s unreachableKey) Get(ctx context.Context, key string) ([]byte, error) {
	if key == s.key {
		return nil, fmt.Errorf("%s: connection reset", key)
	}
	return s.Store.Get(ctx, key)
}

func TestAFailedWriteKeepsTheEarlierReport(t *testing.T) {
	l := newFixture(t)
	l.Evaluation("e1", "test", "AR")
	path := l.write("e1")
	before := textOf(t, path, "answer")
	l.Evaluation("e1", "test", "ARR")
	key := results.RecordKey(store.Key("record", "e1guard-test", "test", 2))
	l.Archive.Store = unreachableKey{l.Archive.Store, key}

	_, err := Write(t.Context(), l.Archive, "e1", filepath.Dir(path))
	require.ErrorContains(t, err, key)
	require.Equal(t, before, textOf(t, path, "answer"))
}

func TestAnUnknownRunWritesNothing(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "out")
	_, err := Write(t.Context(), newFixture(t).Archive, "nothing", dir)
	require.ErrorIs(t, err, store.ErrNotFound)
	require.Equal(t, fault.Input, fault.ClassOf(err))
	require.NoDirExists(t, dir)
}
