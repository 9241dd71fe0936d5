// Command ratelimit measures how well independent clients share an endpoint whose
// rate limit they were not told. It exits 1 if they miss either goal.
package main

import (
	"context"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"guardsmith/config"
	"guardsmith/internal/llm/anthropic"
	"guardsmith/internal/llm/endpoint"
	"guardsmith/internal/usage"
)

const (
	leastUsed   = 0.85
	mostRefused = 0.10
)

var (
	limit   = flag.Int("limit", 20, "requests that the endpoint admits a second")
	clients = flag.Int("clients", 3, "independent clients")
	callers = flag.Int("callers", 8, "calls that each client keeps going")
	latency = flag.Duration("latency", 100*time.Millisecond, "time that a reply takes")
	settle  = flag.Duration("settle", 15*time.Second, "time before counting starts")
	measure = flag.Duration("measure", 45*time.Second, "time for which requests are counted")
)

func main() {
	flag.Parse()
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "ratelimit:", err)
		os.Exit(1)
	}
}

// limited admits requests from a bucket that holds one second's worth.
type limited struct {
	bucket            *rate.Limiter
	admitted, refused atomic.Int64
}

func (l *limited) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	if !l.bucket.Allow() {
		l.refused.Add(1)
		w.Header().Set("Retry-After", "1")
		anthropic.WriteError(w, anthropic.NewError(http.StatusTooManyRequests, "too many requests"))
		return
	}
	l.admitted.Add(1)
	time.Sleep(*latency)
	_ = anthropic.WriteStream(w, anthropic.Response{StopReason: anthropic.StopEndTurn, Usage: usage.Tokens{Input: 1}})
}

func run() error {
	model := &limited{bucket: rate.NewLimiter(rate.Limit(*limit), *limit)}
	server := httptest.NewServer(model)
	defer server.Close()

	var running sync.WaitGroup
	defer running.Wait()
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	var lost atomic.Int64
	for range *clients {
		client, err := endpoint.New(config.Endpoint{URL: server.URL}, endpoint.Options{MaxWait: time.Hour})
		if err != nil {
			return err
		}
		for range *callers {
			running.Go(func() {
				for ctx.Err() == nil {
					if _, err := client.Send(ctx, endpoint.Call{}); err != nil && ctx.Err() == nil {
						lost.Add(1)
					}
				}
			})
		}
	}

	time.Sleep(*settle)
	model.admitted.Store(0)
	model.refused.Store(0)
	start := time.Now()
	time.Sleep(*measure)
	admitted := float64(model.admitted.Load())
	refused := float64(model.refused.Load())
	used := admitted / time.Since(start).Seconds() / float64(*limit)
	refusedShare := refused / (admitted + refused)

	fmt.Printf("%d clients, %d requests a second admitted, counted for %s after %s\n", *clients, *limit, *measure, *settle)
	fmt.Printf("rate used  %5.1f%%  (goal: at least %.0f%%)\n", 100*used, 100*leastUsed)
	fmt.Printf("refused    %5.1f%%  (goal: under %.0f%%)\n", 100*refusedShare, 100*mostRefused)
	fmt.Printf("calls lost %5d\n", lost.Load())
	if used < leastUsed || refusedShare >= mostRefused || lost.Load() > 0 {
		return fmt.Errorf("a goal was missed")
	}
	return nil
}
