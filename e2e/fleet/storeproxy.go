package fleet

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/internal/run/results"
)

// outage makes the store unreachable for a number of requests, so that its length
// does not depend on the machine's speed.
type outage struct{ left, dropped atomic.Int64 }

func (o *outage) drops() bool {
	for {
		left := o.left.Load()
		if left == 0 {
			return false
		}
		if o.left.CompareAndSwap(left, left-1) {
			o.dropped.Add(1)
			return true
		}
	}
}

// proxyStore returns the URL of a proxy for one worker's S3 traffic. It calls recorded
// once the store holds a trial's record, and before the worker has heard so.
func proxyStore(t testing.TB, endpoint string, down *outage, recorded func(trialKey string)) string {
	target, err := url.Parse(endpoint)
	require.NoError(t, err)
	proxy := &httputil.ReverseProxy{
		// The Host header stays, because it is signed.
		Rewrite:   func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = target.Scheme, target.Host },
		Transport: &http.Transport{MaxIdleConnsPerHost: 32, DisableCompression: true},
		ModifyResponse: func(response *http.Response) error {
			_, trialKey, isRecord := strings.Cut(response.Request.URL.Path, "/"+results.RecordKey(""))
			if isRecord && response.Request.Method == http.MethodPut && response.StatusCode == http.StatusOK {
				recorded(trialKey)
			}
			if down.drops() {
				return errors.New("the store did the work, and its answer is lost")
			}
			return nil
		},
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if down.drops() {
			panic(http.ErrAbortHandler)
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(func() { server.CloseClientConnections(); server.Close() })
	return server.URL
}
