// Package endpoint is the client for model servers. It holds the credential, paces
// requests, retries after transient faults and returns only complete replies.
package endpoint

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"guardsmith/config"
	"guardsmith/internal/fault"
	"guardsmith/internal/llm/anthropic"
	"guardsmith/internal/store"
)

// Options are the parts of a Client that do not come from the settings.
type Options struct {
	// Getenv looks up the variables that hold the credential.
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

// Client sends requests to one endpoint. It is safe for concurrent use, and a
// worker should have only one for each endpoint, so that all roles share a pace.
type Client struct {
	name       string
	url        string
	credential credential
	transport  http.RoundTripper
	options    Options
	queue      *queue
	lease      *lease
}

// New returns a client, or an Input fault for a bad URL or a missing credential.
// An endpoint that names no variable is called without one.
func New(cfg config.Endpoint, options Options) (*Client, error) {
	address, err := messagesURL(cfg.URL)
	if err != nil {
		return nil, err
	}
	credential, err := readCredential(cfg, options.Getenv)
	if err != nil {
		return nil, err
	}
	options.Stall = cmp.Or(options.Stall, 5*time.Minute)
	client := &Client{
		name: cmp.Or(cfg.Identity, cfg.URL), url: address, credential: credential,
		transport: options.Transport, options: options,
	}
	if client.transport == nil {
		transport := http.DefaultTransport.(*http.Transport).Clone()
		transport.MaxIdleConnsPerHost = transport.MaxIdleConns
		client.transport = transport
	}
	caps := capsOf(cfg)
	client.queue = newQueue(caps)
	if options.Fleet != nil && caps != uncapped {
		client.lease = newLease(options.Fleet, client.name, caps, client.queue)
	}
	return client, nil
}

// messagesURL accepts a base URL as servers' manuals give it: bare, with a path,
// or already ending in /v1 or /v1/messages.
func messagesURL(base string) (string, error) {
	address, err := url.Parse(strings.TrimSpace(base))
	if err != nil || address.Host == "" || (address.Scheme != "http" && address.Scheme != "https") {
		// The URL is not quoted, since a malformed one may hold a password.
		return "", fault.Inputf("an endpoint's URL is not an http or https address").
			WithFix("set its url, or ANTHROPIC_BASE_URL, to an address such as https://api.anthropic.com")
	}
	if address.User != nil {
		return "", fault.Inputf("the URL of the endpoint at %s holds a credential, which would be stored", address.Host).
			WithFix("put the credential in a variable, and name that in api_key_env or auth_token_env")
	}
	path := strings.TrimSuffix(strings.TrimRight(address.Path, "/"), anthropic.Path)
	address.Path, address.RawPath, address.Fragment = strings.TrimSuffix(path, "/v1")+anthropic.Path, "", ""
	return address.String(), nil
}

// Name is the endpoint's identity, or else its URL.
func (c *Client) Name() string { return c.name }

// Check asks model for one token, to find a refused key, a spent quota or an
// unknown model before any work starts.
func (c *Client) Check(ctx context.Context, model string) error {
	return c.probe(ctx, "", model)
}

func (c *Client) probe(ctx context.Context, role, model string) error {
	_, err := c.Send(ctx, Call{Role: role, Request: anthropic.Request{
		Model: model, MaxTokens: 1, Messages: []anthropic.Message{anthropic.User(anthropic.Text("Hi"))},
	}})
	// Some servers refuse so small a reply, but only after they accept the key.
	if _, rejected := errors.AsType[*Rejected](err); rejected {
		return nil
	}
	return err
}

// Close releases this worker's share of the fleet's caps. Otherwise the share is
// released when its lease expires.
func (c *Client) Close() {
	if c.lease != nil {
		c.lease.close()
	}
	if transport, ok := c.transport.(*http.Transport); ok {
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

func (f fixed) Client(string) (*Client, config.Role, error) { return f.client, f.role, nil }
