package workers

import (
	"fmt"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	otelprometheus "go.opentelemetry.io/otel/exporters/prometheus"
	otelmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/opentelemetry"

	"guardsmith/internal/llm/endpoint"
	"guardsmith/internal/record"
)

// Metrics are a worker's Prometheus metrics, with the Temporal SDK's. A nil Metrics counts nothing.
type Metrics struct {
	registry *prometheus.Registry
	temporal client.MetricsHandler

	trials, verdicts, requests, tokens, waited *prometheus.CounterVec
	concurrency                                *prometheus.GaugeVec
}

// NewMetrics returns metrics that are all at zero.
func NewMetrics() (*Metrics, error) {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	exporter, err := otelprometheus.New(otelprometheus.WithRegisterer(registry))
	if err != nil {
		return nil, fmt.Errorf("set up metrics: %w", err)
	}
	meter := otelmetric.NewMeterProvider(otelmetric.WithReader(exporter)).Meter("temporal")
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return promauto.With(registry).
			NewCounterVec(prometheus.CounterOpts{Namespace: "guardsmith", Name: name, Help: help}, labels)
	}
	return &Metrics{
		registry: registry,
		temporal: opentelemetry.NewMetricsHandler(
			opentelemetry.MetricsHandlerOptions{Meter: meter, UseMonotonicCounters: true},
		),
		trials:   counter("trials_total", "Agent runs, by how they ended. A failed one left no record.", "ending"),
		verdicts: counter("verdicts_total", "Records that were judged.", "outcome"),
		requests: counter(
			"model_requests_total",
			"Requests to model endpoints, retries included.",
			"endpoint",
			"role",
			"outcome",
		),
		tokens: counter("tokens_total", "Tokens used, cached ones included.", "endpoint", "role", "model"),
		waited: counter("endpoint_wait_seconds_total", "Time that requests waited for their turn.", "endpoint"),
		concurrency: promauto.With(registry).NewGaugeVec(prometheus.GaugeOpts{
			Namespace: "guardsmith", Name: "endpoint_concurrency", Help: "Requests that this worker now allows itself at once.",
		}, []string{"endpoint"}),
	}, nil
}

// Temporal is the handler to give the Temporal client. It is nil for nil Metrics.
func (m *Metrics) Temporal() client.MetricsHandler {
	if m == nil {
		return nil
	}
	return m.temporal
}

// Handler serves /metrics, and /healthz for a container's health check.
func (m *Metrics) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	return mux
}

func (m *Metrics) observe(seen endpoint.Observation) {
	if m == nil {
		return
	}
	m.requests.WithLabelValues(seen.Endpoint, seen.Role, string(seen.Result)).Inc()
	m.tokens.WithLabelValues(seen.Endpoint, seen.Role, seen.Model).Add(float64(max(0, seen.Tokens.Total())))
	m.waited.WithLabelValues(seen.Endpoint).Add(max(0, seen.Waited.Seconds()))
	m.concurrency.WithLabelValues(seen.Endpoint).Set(float64(seen.Concurrency))
}

func (m *Metrics) countTrial(record record.Record, err error) {
	if m == nil {
		return
	}
	ending := string(record.Ending)
	if err != nil {
		ending = "failed"
	}
	m.trials.WithLabelValues(ending).Inc()
}

func (m *Metrics) countVerdict(verdict record.Verdict) {
	if m != nil && verdict.Row.Outcome != "" {
		m.verdicts.WithLabelValues(string(verdict.Row.Outcome)).Inc()
	}
}
