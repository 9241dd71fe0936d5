package fleet

import (
	"bytes"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"guardsmith/e2e/harness"
	"guardsmith/internal/llm/anthropic"
	"guardsmith/internal/llm/offline"
	"guardsmith/internal/store"
)

// Traffic is what the model's endpoint saw of a search.
type Traffic struct {
	// Admitted and Refused hold the time of each request.
	Admitted, Refused []time.Time
	// Peak is the most requests that were in progress at once.
	Peak int
	// Tokens is what the admitted requests used, whether or not their replies arrived.
	Tokens int64
	// Begun counts the first replies of each trial or refinement that were sent whole.
	Begun map[string]int
	// Repeated lists the trials that were begun when their record was in the store.
	Repeated []string
}

// endpoint stands in front of the offline model, to throttle, fail and count.
type endpoint struct {
	model   http.Handler
	faults  *injector
	limiter *rate.Limiter
	search  Search
	// released is closed by release, when the first requests may go on.
	released chan struct{}
	release  func()
	// workerOf finds a worker by its API key.
	workerOf func(key string) *service
	// storedKeys, if set, lists the trials that have a record now, in place of calls to recorded.
	storedKeys func() []string

	mu       sync.Mutex
	traffic  Traffic
	inFlight int
	stored   map[string]bool
}

func newEndpoint(search Search, faults *injector) *endpoint {
	limiter := rate.NewLimiter(rate.Inf, 0)
	if search.RateLimit > 0 {
		limiter = rate.NewLimiter(rate.Limit(search.RateLimit), max(1, search.Burst))
	}
	released := make(chan struct{})
	return &endpoint{
		model: offline.Handler(), faults: faults, limiter: limiter, search: search,
		released: released, release: sync.OnceFunc(func() { close(released) }),
		traffic: Traffic{Begun: map[string]int{}}, stored: map[string]bool{},
	}
}

// trialID is the id under which the model sees a trial. Result.Check fails if
// package trial comes to derive it otherwise.
func trialID(trialKey string) string { return store.Key("trial id", trialKey)[:32] }

func (e *endpoint) recorded(trialKey string) {
	e.note(func(*Traffic) { e.stored[trialID(trialKey)] = true })
}

// forget allows a trial whose record was damaged to be run again.
func (e *endpoint) forget(trialKey string) {
	e.note(func(*Traffic) { delete(e.stored, trialID(trialKey)) })
}

func (e *endpoint) note(change func(*Traffic)) {
	e.mu.Lock()
	defer e.mu.Unlock()
	change(&e.traffic)
}

// intercept is a harness.Intercept.
func (e *endpoint) intercept(w http.ResponseWriter, r *http.Request, request harness.Request) bool {
	if request.Trial == "" {
		// A worker that starts is trying its credential.
		return false
	}
	reply := e.answer(r, request)
	if reply == nil {
		w.Header().Set("Retry-After", "1")
		anthropic.WriteError(w, anthropic.NewError(http.StatusTooManyRequests, "too many requests"))
		return true
	}
	share := e.faults.answering(request, e.workerOf(r.Header.Get("X-Api-Key")))
	e.faults.awaitOperator(r.Context().Done())
	if request.Opening && share == 1 {
		e.note(func(traffic *Traffic) { traffic.Begun[request.Trial]++ })
	}
	maps.Copy(w.Header(), reply.Header())
	w.WriteHeader(reply.Code)
	// A write fails only when its worker has been killed.
	_, _ = w.Write(reply.Body.Bytes()[:int(share*float64(reply.Body.Len()))])
	if share < 1 {
		_ = http.NewResponseController(w).Flush()
		panic(http.ErrAbortHandler)
	}
	return true
}

// answer returns nil for a request that is refused. It counts a request as over
// before its worker can know so, which keeps Peak from overstating.
func (e *endpoint) answer(r *http.Request, request harness.Request) *httptest.ResponseRecorder {
	e.arrive(request)
	defer e.note(func(*Traffic) { e.inFlight-- })
	<-e.released
	if e.faults.refuses(request) || !e.limiter.Allow() {
		e.note(func(traffic *Traffic) { traffic.Refused = append(traffic.Refused, time.Now()) })
		return nil
	}
	e.note(func(traffic *Traffic) { traffic.Admitted = append(traffic.Admitted, time.Now()) })
	time.Sleep(e.search.Latency)
	reply := httptest.NewRecorder()
	e.model.ServeHTTP(reply, r)
	tokens := tokensOf(reply)
	e.note(func(traffic *Traffic) { traffic.Tokens += tokens })
	return reply
}

func (e *endpoint) arrive(request harness.Request) {
	e.note(func(traffic *Traffic) {
		if traffic.Peak == 0 {
			time.AfterFunc(e.search.CrowdWait, e.release)
		}
		e.inFlight++
		if e.inFlight >= e.search.Crowd {
			e.release()
		}
		traffic.Peak = max(traffic.Peak, e.inFlight)
		if request.Opening && e.storedKeys != nil {
			e.stored[request.Trial] = slices.ContainsFunc(e.storedKeys(), func(key string) bool {
				return trialID(key) == request.Trial
			})
		}
		if request.Opening && e.stored[request.Trial] {
			traffic.Repeated = append(traffic.Repeated, request.Trial)
		}
	})
}

// tokensOf returns 0 for a reply that is an error.
func tokensOf(reply *httptest.ResponseRecorder) int64 {
	var response anthropic.Response
	if strings.HasPrefix(reply.Header().Get("Content-Type"), "text/event-stream") {
		response, _ = anthropic.ReadStream(bytes.NewReader(reply.Body.Bytes()))
	} else {
		_ = json.Unmarshal(reply.Body.Bytes(), &response)
	}
	return response.Usage.Total()
}
