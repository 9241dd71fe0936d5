package endpoint_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/time/rate"

	"guardsmith/config"
	"guardsmith/internal/llm/endpoint"
	"guardsmith/internal/store"
)

// These tests run on a simulated clock, so they take no time and assume no speed.

// inProcess is a server without a socket, which a simulated clock cannot wait on.
type inProcess func(http.ResponseWriter, *http.Request)

func (serve inProcess) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	serve(w, r)
	return w.Result(), nil
}

const wholeReply = `{"id":"m","content":[],"stop_reason":"end_turn","usage":{"input_tokens":1,"output_tokens":1}}`

// load keeps calls going against a server that admits what admit says.
type load struct {
	t                 *testing.T
	admit             func(http.ResponseWriter) bool
	latency           time.Duration
	admitted, refused atomic.Int64
	inFlight, peak    atomic.Int64
}

func (l *load) serve(w http.ResponseWriter, _ *http.Request) {
	time.Sleep(5 * time.Millisecond)
	if l.admit != nil && !l.admit(w) {
		l.refused.Add(1)
		return
	}
	l.admitted.Add(1)
	now := l.inFlight.Add(1)
	for peak := l.peak.Load(); now > peak && !l.peak.CompareAndSwap(peak, now); peak = l.peak.Load() {
	}
	time.Sleep(l.latency/2 + rand.N(l.latency))
	l.inFlight.Add(-1)
	_, _ = w.Write([]byte(wholeReply))
}

// worker starts a client with several callers, and returns what stops it.
func (l *load) worker(cfg config.Endpoint, fleet store.Store, callers int) (done *atomic.Int64, stop func()) {
	cfg.URL = "http://model.invalid"
	client, err := endpoint.New(
		cfg,
		endpoint.Options{MaxWait: 24 * time.Hour, Fleet: fleet, Transport: inProcess(l.serve)},
	)
	require.NoError(l.t, err)
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	done = new(atomic.Int64)
	for range callers {
		running.Go(func() {
			for ctx.Err() == nil {
				if _, err := client.Send(ctx, endpoint.Call{Body: []byte("{}")}); err == nil {
					done.Add(1)
				} else {
					assert.ErrorIs(l.t, err, context.Canceled)
				}
			}
		})
	}
	stop = sync.OnceFunc(func() { cancel(); running.Wait(); client.Close() })
	l.t.Cleanup(stop)
	return done, stop
}

// measure returns the requests admitted a second, and the share refused.
func (l *load) measure(d time.Duration) (perSecond, refusedShare float64) {
	l.admitted.Store(0)
	l.refused.Store(0)
	l.peak.Store(0)
	time.Sleep(d)
	admitted, refused := float64(l.admitted.Load()), float64(l.refused.Load())
	l.t.Logf(
		"%.2f a second, %.1f%% refused, %d at once",
		admitted/d.Seconds(),
		100*refused/(admitted+refused),
		l.peak.Load(),
	)
	return admitted / d.Seconds(), refused / (admitted + refused)
}

func refuse(w http.ResponseWriter, status int, retryAfter string) bool {
	w.Header().Set("Retry-After", retryAfter)
	w.WriteHeader(status)
	return false
}

func bucket(perSecond float64, burst int) func() bool {
	return rate.NewLimiter(rate.Limit(perSecond), burst).Allow
}

func perCalendarSecond(limit int) func() bool {
	var mu sync.Mutex
	var second int64
	var used int
	return func() bool {
		mu.Lock()
		defer mu.Unlock()
		if now := time.Now().Unix(); now != second {
			second, used = now, 0
		}
		used++
		return used <= limit
	}
}

func TestThreeWorkersSettleOnALimitThatTheyWereNotTold(t *testing.T) {
	for name, c := range map[string]struct {
		perSecond  float64
		limiter    func() func() bool
		retryAfter string
		latency    time.Duration
	}{
		"bucket":            {20, func() func() bool { return bucket(20, 20) }, "1", 100 * time.Millisecond},
		"small bucket":      {20, func() func() bool { return bucket(20, 3) }, "", 100 * time.Millisecond},
		"fixed window":      {20, func() func() bool { return perCalendarSecond(20) }, "1", 10 * time.Millisecond},
		"five a second":     {5, func() func() bool { return perCalendarSecond(5) }, "1", 10 * time.Millisecond},
		"fifty in a minute": {50.0 / 60, func() func() bool { return bucket(50.0/60, 50) }, "2", 5 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				allow := c.limiter()
				l := &load{t: t, latency: c.latency, admit: func(w http.ResponseWriter) bool {
					return allow() || refuse(w, http.StatusTooManyRequests, c.retryAfter)
				}}
				var done [3]*atomic.Int64
				for i := range done {
					done[i], _ = l.worker(config.Endpoint{}, nil, 8)
				}
				requests := func(n float64) time.Duration { return time.Duration(n / c.perSecond * float64(time.Second)) }
				time.Sleep(requests(400))
				// A worker can take a limit for noise, and hold its pace for up to two minutes.
				// The median leaves out such a spell.
				var served, refused []float64
				for range 5 {
					perSecond, share := l.measure(max(requests(500), 2*time.Minute))
					served, refused = append(served, perSecond), append(refused, share)
				}
				assert.Greater(t, slices.Min(served), 0.85*c.perSecond)
				assert.Less(t, slices.Sorted(slices.Values(refused))[2], 0.10)
				for _, served := range done {
					assert.Greater(t, served.Load(), int64(100), "no worker starves")
				}
			})
		})
	}
}

func TestThePaceRecoversWhenTheLimitLifts(t *testing.T) {
	for name, c := range map[string]struct {
		allow      func() func() bool
		status     int
		retryAfter string
		recovery   time.Duration
	}{
		"a tight limit":        {func() func() bool { return bucket(2, 2) }, 429, "1", time.Minute},
		"a day's Retry-After":  {func() func() bool { return bucket(0, 0) }, 429, "86400", 6 * time.Minute},
		"a storm of refusals":  {func() func() bool { return bucket(0, 0) }, 429, "", time.Minute},
		"a storm of overloads": {func() func() bool { return bucket(0, 0) }, 529, "", 2 * time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var limited atomic.Bool
				allow := c.allow()
				l := &load{t: t, latency: time.Second, admit: func(w http.ResponseWriter) bool {
					return !limited.Load() || allow() || refuse(w, c.status, c.retryAfter)
				}}
				l.worker(config.Endpoint{}, nil, 12)
				free, _ := l.measure(20 * time.Second)
				limited.Store(true)
				time.Sleep(2 * time.Minute)
				limited.Store(false)
				time.Sleep(c.recovery)
				recovered, _ := l.measure(20 * time.Second)
				assert.Greater(t, recovered, 0.8*free)
			})
		})
	}
}

func TestRefusalsThatIgnoreThePaceDoNotStopTheWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var requests atomic.Int64
		l := &load{t: t, latency: time.Second, admit: func(w http.ResponseWriter) bool {
			return requests.Add(1)%4 != 0 || refuse(w, http.StatusTooManyRequests, "")
		}}
		l.worker(config.Endpoint{}, nil, 12)
		perSecond, _ := l.measure(10 * time.Minute)
		assert.Greater(t, perSecond, 4.0, "of about 11 without pacing, where a pace without a floor gives under 1")
	})
}

func TestConcurrencyAdaptsToAnOverloadedServer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := &load{t: t, latency: time.Second}
		l.admit = func(w http.ResponseWriter) bool {
			return l.inFlight.Load() < 8 || refuse(w, http.StatusServiceUnavailable, "")
		}
		l.worker(config.Endpoint{}, nil, 32)
		time.Sleep(30 * time.Second)
		perSecond, refused := l.measure(2 * time.Minute)
		assert.Greater(t, perSecond, 0.75*8)
		assert.Less(t, refused, 0.10)
	})
}

// flakyStore fails while it is down, and loses deletions as a killed worker does.
type flakyStore struct {
	store.Store
	down atomic.Bool
}

var errDown = errors.New("the store is down")

func (s *flakyStore) List(ctx context.Context, prefix string) ([]string, error) {
	if s.down.Load() {
		return nil, errDown
	}
	return s.Store.List(ctx, prefix)
}

func (s *flakyStore) Delete(ctx context.Context, key string) error {
	if s.down.Load() {
		return errDown
	}
	return s.Store.Delete(ctx, key)
}

func openStore(t *testing.T) store.Store {
	fleet, err := store.Open(t.Context(), t.TempDir())
	require.NoError(t, err)
	return fleet
}

func TestAFleetHoldsItsRateCapAndSharesItAmongActiveWorkers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fleet, cfg := openStore(t), config.Endpoint{RequestsPerSecond: 12}
		mortal := &flakyStore{Store: fleet}
		l := &load{t: t, latency: 100 * time.Millisecond}
		_, stopFirst := l.worker(cfg, fleet, 4)
		_, stopSecond := l.worker(cfg, fleet, 4)
		_, kill := l.worker(cfg, mortal, 4)
		perSecond, _ := l.measure(5 * time.Second)
		assert.Less(t, perSecond, 12.7, "while they join; each may send its first request at once")
		perSecond, _ = l.measure(10 * time.Second)
		assert.InDelta(t, 12, perSecond, 0.5)

		stopSecond()
		mortal.down.Store(true)
		kill()
		time.Sleep(23 * time.Second)
		perSecond, _ = l.measure(5 * time.Second)
		assert.InDelta(t, 12, perSecond, 0.5, "the last worker has the whole cap")

		stopFirst()
		left, err := fleet.List(t.Context(), "leases/")
		require.NoError(t, err)
		assert.Empty(t, left)
	})
}

func TestAFleetHoldsACapOfFewerSlotsThanWorkers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fleet := &flakyStore{Store: openStore(t)}
		l := &load{t: t, latency: 2 * time.Second}
		var done [3]*atomic.Int64
		for i := range done {
			done[i], _ = l.worker(config.Endpoint{MaxConcurrent: 2}, fleet, 4)
			time.Sleep(3 * time.Second)
		}
		assert.EqualValues(t, 2, l.peak.Load())
		l.measure(time.Minute)
		assert.EqualValues(t, 2, l.peak.Load())
		for _, served := range done {
			assert.Greater(t, served.Load(), int64(5), "the slots go round")
		}

		fleet.down.Store(true)
		perSecond, _ := l.measure(30 * time.Second)
		assert.Positive(t, perSecond, "work goes on while the store is out")
		assert.LessOrEqual(t, l.peak.Load(), int64(2))
	})
}

func TestACallThatCanLeaseNoShareSaysWhy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fleet := &flakyStore{Store: openStore(t)}
		fleet.down.Store(true)
		client, err := endpoint.New(config.Endpoint{URL: "http://model.invalid", MaxConcurrent: 1}, endpoint.Options{
			MaxWait: time.Minute, Fleet: fleet,
			Transport: inProcess(func(http.ResponseWriter, *http.Request) { t.Error("sent without a share") }),
		})
		require.NoError(t, err)
		defer client.Close()
		_, err = client.Send(t.Context(), endpoint.Call{})
		require.ErrorIs(t, err, endpoint.ErrOutlasted)
		assert.ErrorContains(t, err, "the store is down")
	})
}
