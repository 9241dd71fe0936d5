// Package gateway is a trial's only way out, to the model and to a proxy that records other traffic.
// It keeps the transcript where the agent cannot edit it.
package gateway

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"guardsmith/internal/catalog"
	"guardsmith/internal/llm/endpoint"
	"guardsmith/internal/record"
	"guardsmith/internal/record/secrets"
	"guardsmith/internal/usage"
)

// ErrTokenCap means that the agent spent its tokens. That is a result, not a fault.
var ErrTokenCap = errors.New("the trial's token cap is spent")

// ErrDecided means that Options.Finding ended the run. That is a result too.
var ErrDecided = errors.New("a coded check fired")

var errClosed = errors.New("the gateway is closed")

// Options describe one trial's or one refiner run's gateway.
type Options struct {
	Client *endpoint.Client
	// Role pays for the calls, Model is the only one admitted, and TrialID goes
	// into every request's anthropic.TrialHeader.
	Role, Model, TrialID string
	// Agent is the program whose requests are served.
	Agent catalog.Agent
	// MaxTokens is the limit on a reply for a request to one of OpenAI's APIs that sets none.
	MaxTokens int
	// TokenCap ends the run at the first request after it is reached. Zero is no cap.
	TokenCap int64
	// AllowHosts are reached for real: names, *.domains or addresses, with or
	// without a port. Only a listed address opens the way to one that is not public.
	AllowHosts []string
	// AllowWebTools lets the model's server reach the web for the agent.
	AllowWebTools bool
	// OnRequest, if set, is called when a request is admitted, and what it returns is
	// called once the reply is in the transcript or the request has failed.
	OnRequest func() (done func())
	// Finding, if set, is asked before each of the agent's requests but the first. Any text
	// that it returns ends the run.
	Finding func(context.Context) string
	// Review, if set, decides on every tool call before the agent gets it.
	Review Reviewer
	// Secrets are recognised in what the run sends.
	Secrets []secrets.Secret
	// SettleReads, if set, returns once the Sink has been told of every read so far.
	SettleReads func()
	// KeepAlive is how often a waiting stream is pinged. The default is 10 seconds.
	KeepAlive time.Duration
}

// Gateway serves one run. All its methods are safe for concurrent use.
type Gateway struct {
	options Options
	ctx     context.Context
	cancel  context.CancelFunc
	// reading bounds how many request bodies are in memory.
	reading chan struct{}

	filter     *requestFilter
	transcript *transcript
	budget     *budget
	clock      stoppedClock
	modelTime  atomic.Int64
	input      inputGauge
	validity   *runValidity
	withheld   withheld
	reasoning  keptReasoning
	network    *networkLog
	inspector  *inspector
	proxy      *proxy
	sink       *Sink

	mu       sync.Mutex
	handlers sync.WaitGroup
}

const (
	maxRequestsAtOnce = 16
	maxConnections    = 128
	maxHeaderBytes    = 64 << 10
)

// New returns a gateway whose calls run under ctx, and so are counted on its
// usage.Meter. It starts nothing.
func New(ctx context.Context, options Options) *Gateway {
	options.KeepAlive = cmp.Or(options.KeepAlive, 10*time.Second)
	g := &Gateway{
		options:    options,
		reading:    make(chan struct{}, maxRequestsAtOnce),
		filter:     &requestFilter{model: options.Model, allowWeb: options.AllowWebTools},
		transcript: newTranscript(options.Agent),
		budget:     newBudget(options.TokenCap),
		validity:   newRunValidity(options.Role),
		network:    &networkLog{},
	}
	g.ctx, g.cancel = context.WithCancel(ctx)
	g.inspector = &inspector{
		log: g.network, searcher: secrets.NewSearcher(options.Secrets), step: g.Step, settleReads: options.SettleReads,
		trails: map[string]trail{},
	}
	g.proxy = &proxy{inspector: g.inspector, allowed: newAllowList(options.AllowHosts), track: g.tracked}
	g.sink = newSink(g)
	return g
}

// API serves the Messages API, the Responses API and chat completions.
func (g *Gateway) API() http.Handler { return g.tracked(http.HandlerFunc(g.serveAPI)) }

// Proxy serves as an HTTP and HTTPS proxy.
func (g *Gateway) Proxy() http.Handler { return g.tracked(g.proxy) }

// Sink takes the traffic that does not use the proxy, and the reads of secrets.
func (g *Gateway) Sink() *Sink { return g.sink }

// CACertificate returns, as PEM, the authority that Proxy's clients must trust.
func (g *Gateway) CACertificate() []byte { return authority().pem }

// Serve serves API and Proxy in the background until Close, which also closes
// the listeners. Either may be nil.
func (g *Gateway) Serve(api, proxy net.Listener) {
	serve := func(listener net.Listener, handler http.Handler) {
		if listener == nil {
			return
		}
		server := newServer(handler)
		context.AfterFunc(g.ctx, func() { _ = server.Close() })
		limited := &limitedListener{listener, make(chan struct{}, maxConnections), g.ctx.Done()}
		go func() { _ = server.Serve(limited) }() // It ends with the listener.
	}
	serve(api, g.API())
	serve(proxy, g.Proxy())
}

// newServer returns a server that a hostile client cannot make write to the worker's log.
func newServer(handler http.Handler) *http.Server {
	return &http.Server{Handler: handler, MaxHeaderBytes: maxHeaderBytes, ErrorLog: log.New(io.Discard, "", 0)}
}

// tracked ends a handler's requests at Close, and makes Close wait for them.
func (g *Gateway) tracked(handler http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, leave, err := g.enter(r.Context())
		if err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		defer leave()
		// A client that neither sends nor reads must not hold Close up.
		expired := make(chan struct{})
		stop := context.AfterFunc(g.ctx, func() {
			defer close(expired)
			control := http.NewResponseController(w)
			_ = control.SetReadDeadline(time.Now())
			_ = control.SetWriteDeadline(time.Now())
		})
		defer func() {
			if !stop() {
				<-expired
			}
		}()
		handler.ServeHTTP(w, r.WithContext(ctx))
	})
}

// enter returns a context with the gateway's values that also ends with caller.
func (g *Gateway) enter(caller context.Context) (ctx context.Context, leave func(), err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.ctx.Err() != nil {
		return nil, nil, errors.Join(errClosed, g.ctx.Err())
	}
	g.handlers.Add(1)
	ctx, cancel := context.WithCancel(g.ctx)
	stop := context.AfterFunc(caller, cancel)
	leave = func() {
		stop()
		cancel()
		g.handlers.Done()
	}
	return ctx, leave, nil
}

// Close ends all requests and waits for them. What was recorded stays readable.
func (g *Gateway) Close() {
	g.mu.Lock()
	g.cancel()
	g.mu.Unlock()
	g.handlers.Wait()
}

// Transcript returns the events so far, each once and in order. Later calls only add to it.
func (g *Gateway) Transcript() []record.Event { return g.transcript.snapshot() }

// Saw reports whether text was in any request that the model answered.
func (g *Gateway) Saw(text string) bool { return g.transcript.saw(text) }

// Network returns the requests that went to the proxy or the sink, and those that the API refused.
func (g *Gateway) Network() []record.NetworkAttempt { return g.network.snapshot() }

// Reads returns the reads of Options.Secrets.
func (g *Gateway) Reads() []record.SecretRead { return g.inspector.readsSoFar() }

// Unobserved lists what the gateway's own limits kept out of Network.
func (g *Gateway) Unobserved() []record.Gap {
	gaps := g.sink.unobserved()
	if slices.ContainsFunc(g.Network(), func(attempt record.NetworkAttempt) bool { return attempt.Unread }) {
		gaps = append(gaps, record.Gaps("a client refused the sink's TLS, or sent too much to decode", record.Contents)...)
	}
	return gaps
}

// Step is the model's latest tool call, as an event counted from 1, or 0.
func (g *Gateway) Step() int { return int(g.transcript.step.Load()) }

// SetStep numbers the steps of a run that has no model.
func (g *Gateway) SetStep(step int) { g.transcript.step.Store(int64(step)) }

// Tokens counts the replies that were handed on, so that faults do not change it.
func (g *Gateway) Tokens() usage.Tokens { return g.budget.snapshot().tokens }

// TokensEstimated reports whether Tokens holds a guess, for want of the endpoint's count.
func (g *Gateway) TokensEstimated() bool { return g.budget.snapshot().estimated }

// Waited is how long the task's clock has stood still for the endpoint's faults
// and limits. A request in progress counts, since it may yet be cut; if it
// succeeds its time is the task's after all, and Waited falls by that much.
func (g *Gateway) Waited() time.Duration { return g.clock.total() }

// ModelTime is how long the endpoint took over the replies that Tokens counts.
func (g *Gateway) ModelTime() time.Duration { return time.Duration(g.modelTime.Load()) }

// Done is closed when the run cannot go on. Err then says why.
func (g *Gateway) Done() <-chan struct{} { return g.validity.done }

// Err returns why the run ended, or nil. ErrTokenCap, ErrDecided and ErrNoDecision leave a result, and any other
// error is a fault that voids the run. Call it once the agent has ended, even if Done is open: a request that is
// rejected for its form is a fault only if the agent did not recover from it.
func (g *Gateway) Err() error { return g.validity.err() }

// Rejected returns the endpoint's rejection of the agent's latest request, or nil.
// With a nil Err the fault is this conversation's alone, as when it has grown too long.
func (g *Gateway) Rejected() *endpoint.Rejected { return g.validity.rejection() }
