package html

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/chromedp/cdproto/performance"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"guardsmith/config"
)

// BenchmarkReport measures a search of over 2,000 trials with transcripts of 100 KB.
func BenchmarkReport(b *testing.B) {
	l := newFixture(b)
	l.Padding = strings.Repeat("A line of a long transcript, fifty bytes in size.\n", 2000)
	run := l.Search()
	for _, node := range []string{"n0", "n3"} {
		l.Measure(&run, node, config.DefenseGuard, "large", strings.Repeat("ARRRC", 200))
	}
	l.SaveRun(run)
	path := l.write("s1")

	write := func(b *testing.B, dir func() string) {
		start := processorTime(b)
		for b.Loop() {
			_, err := Write(b.Context(), l.Archive, "s1", dir())
			require.NoError(b, err)
		}
		b.ReportMetric((processorTime(b)-start).Seconds()/float64(b.N), "cpu-s/op")
	}
	b.Run("first write", func(b *testing.B) { write(b, b.TempDir) })
	b.Run("later write", func(b *testing.B) { write(b, func() string { return filepath.Dir(path) }) })
	b.Run("first screen", func(b *testing.B) {
		tab := startBrowser(b)
		const painted = `performance.getEntriesByName("first-contentful-paint")[0]`
		_, err := chromedp.Call(tab.ctx, performance.Enable, performance.EnableParams{TimeDomain: "threadTicks"})
		require.NoError(b, err)
		var total, busy float64
		for b.Loop() {
			tab.open(fileURL(path))
			tab.awaitText("#trial-count", "1–20 of 2054")
			tab.await(painted)
			ready, err := strconv.ParseFloat(tab.eval(`Math.max(`+painted+
				`.startTime, performance.getEntriesByType("navigation")[0].domComplete)`), 64)
			require.NoError(b, err)
			total, busy = total+ready, busy+mainThreadSeconds(tab)
		}
		b.ReportMetric(total/float64(b.N), "ms-to-painted-and-ready")
		b.ReportMetric(busy/float64(b.N), "page-cpu-s/op")
	})
}

// mainThreadSeconds is the processor time that the open page has had, which unlike
// the time to its first screen does not depend on what else the machine is doing.
func mainThreadSeconds(tab browser) float64 {
	result, err := chromedp.Call(tab.ctx, performance.GetMetrics, struct{}{})
	require.NoError(tab, err)
	i := slices.IndexFunc(result.Metrics, func(m *performance.Metric) bool { return m.Name == "TaskDuration" })
	require.GreaterOrEqual(tab, i, 0)
	return result.Metrics[i].Value
}

func processorTime(b *testing.B) time.Duration {
	var used syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &used))
	return time.Duration(used.Utime.Nano() + used.Stime.Nano())
}
