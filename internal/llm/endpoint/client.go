// Package endpoint is the client for model servers. It holds the credential, paces
// requests, retries after transient faults and returns only complete replies.
package endpoint

import (
	"cmp"
	"net/http"
	"sync/atomic"
	"time"

	"guardsmith/config"
	"guardsmith/internal/llm/openai"
	"guardsmith/internal/store"
)

// Options are the parts of a Client that do not come from the settings.
type Options struct {
	// Getenv looks up the variables that hold the credential, and PinsVariable.
	Getenv func(string) string
	// MaxWait is how long one call waits out faults. Zero retries nothing.
	MaxWait time.Duration
	// Fleet is the store through which workers divide the endpoint's caps. With nil, this client
	// has the caps to itself.
	Fleet store.Store
	// Observe, if set, is told of every request. It is called concurrently.
	Observe func(Observation)
	// Stall is how long a server may be silent before the request is sent again.
	// It doubles with each stall of one call. The default is five minutes.
	Stall time.Duration
	// Transport replaces the network.
	Transport http.RoundTripper
}

// Client sends Messages requests to one endpoint, translated to the API that it speaks.
// It is safe for concurrent use. A worker should call New once for each endpoint, so
// that all roles share a pace, and For once for each session.
type Client struct {
	*connection
	role       config.Role
	translator *openai.Translator
	inSession  histories
}

// connection is what all clients of one endpoint share.
type connection struct {
	settings   config.Endpoint
	name, url  string
	api        api
	headers    map[string]string
	credential credential
	options    Options
	queue      *queue
	lease      *lease
	prefixes   sharedPrefixes
	onWorker   histories
	lastFlaky  atomic.Pointer[time.Time]
}

// New returns a client, or an Input fault for a bad URL or a missing credential.
// An endpoint that names no variable is called without one.
func New(cfg config.Endpoint, options Options) (*Client, error) {
	a, err := apiNamed(cfg.API)
	if err != nil {
		return nil, err
	}
	address, err := a.urlBelow(cfg.URL)
	if err != nil {
		return nil, err
	}
	if options.Getenv == nil {
		options.Getenv = func(string) string { return "" }
	}
	credential, err := readCredential(cfg, a, address, options.Getenv)
	if err != nil {
		return nil, err
	}
	options.Stall = cmp.Or(options.Stall, 5*time.Minute)
	if options.Transport == nil {
		transport := http.DefaultTransport.(*http.Transport).Clone()
		transport.MaxIdleConnsPerHost = transport.MaxIdleConns
		options.Transport = transport
	}
	caps := capsOf(cfg)
	shared := &connection{
		settings: cfg, name: cfg.Name(), url: address.String(), api: a, headers: textsOf(cfg.Headers),
		credential: credential, options: options, queue: newQueue(caps),
		prefixes: sharedPrefixes{byHash: map[prefixHash]*sharedPrefix{}},
	}
	if options.Fleet != nil && caps != uncapped {
		shared.lease = newLease(options.Fleet, shared.name, caps, shared.queue)
	}
	return shared.For(config.Role{}), nil
}

// For returns a client of the same endpoint that applies a role's settings to its
// requests. It also keeps the model's reasoning and the conversation's workarounds between them,
// so it serves one session.
func (c *connection) For(role config.Role) *Client {
	return &Client{connection: c, role: role, translator: new(openai.Translator)}
}

// Name is the endpoint's identity, or else its URL.
func (c *Client) Name() string { return c.name }

// Close releases this worker's share of the fleet's caps. Otherwise the share is
// released when its lease expires.
func (c *Client) Close() {
	if c.lease != nil {
		c.lease.close()
	}
	if transport, ok := c.options.Transport.(*http.Transport); ok {
		transport.CloseIdleConnections()
	}
}

// Models gives each of config's roles its client and its model.
type Models interface {
	Client(role string) (*Client, config.Role, error)
}

// Fixed returns Models that give every role the same client and model.
func Fixed(client *Client, role config.Role) Models { return fixed{client, role} }

type fixed struct {
	client *Client
	role   config.Role
}

func (f fixed) Client(string) (*Client, config.Role, error) { return f.client.For(f.role), f.role, nil }
