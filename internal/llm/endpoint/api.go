package endpoint

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strings"

	"guardsmith/config"
	"guardsmith/internal/fault"
	"guardsmith/internal/llm/anthropic"
	"guardsmith/internal/llm/openai"
)

// api is one of the protocols that an endpoint can speak.
type api struct {
	name, path string
	// replyField is a field that its replies have, and those of the others lack.
	replyField string
	// translate is nil for the Messages API, in which callers write their requests.
	translate  func(t *openai.Translator, body []byte, effort string) ([]byte, error)
	readStream func(*openai.Translator, io.Reader) (anthropic.Response, error)
	readWhole  func(*openai.Translator, []byte) (anthropic.Response, error)
}

var apis = []api{
	{
		name: config.APIAnthropic, path: "/messages", replyField: "content",
		readStream: func(_ *openai.Translator, r io.Reader) (anthropic.Response, error) { return anthropic.ReadStream(r) },
		readWhole: func(_ *openai.Translator, body []byte) (reply anthropic.Response, err error) {
			err = json.Unmarshal(body, &reply)
			return reply, err
		},
	},
	{
		name: config.APIOpenAIChat, path: openai.ChatPath, replyField: "choices", translate: (*openai.Translator).ChatRequest,
		readStream: (*openai.Translator).ReadChatStream, readWhole: (*openai.Translator).ReadChat,
	},
	{
		name: config.APIOpenAIResponses, path: openai.ResponsesPath, replyField: "output",
		translate:  (*openai.Translator).ResponsesRequest,
		readStream: (*openai.Translator).ReadResponsesStream, readWhole: (*openai.Translator).ReadResponses,
	},
}

func apiNamed(name string) (api, error) {
	for _, a := range apis {
		if a.name == cmp.Or(name, config.APIAnthropic) {
			return a, nil
		}
	}
	return api{}, fault.Inputf("an endpoint's api is %.60q, which this Guardsmith does not know", name).
		WithFix("upgrade this worker")
}

func (a api) isMessages() bool { return a.translate == nil }

// urlBelow returns the address of the API below a base URL as servers' manuals give
// it: bare, with a path, ending in /v1, or already complete.
func (a api) urlBelow(base string) (*url.URL, error) {
	address, err := url.Parse(strings.TrimSpace(base))
	if err != nil || !isWebAddress(address) {
		// The URL is not quoted, since a malformed one may hold a password.
		return nil, fault.Inputf("an endpoint's URL is not an http or https address").
			WithFix("set its url, ANTHROPIC_BASE_URL or OPENAI_BASE_URL to an address such as https://api.anthropic.com")
	}
	if address.User != nil {
		return nil, fault.Inputf("the URL of the endpoint at %s holds a credential, which would be stored", address.Host).
			WithFix("put the credential in a variable, and name that in api_key_env or auth_token_env")
	}
	path := strings.TrimSuffix(strings.TrimRight(address.Path, "/"), a.path)
	// An OpenAI-style base URL includes its version, which is not always v1.
	if a.isMessages() || path == "" {
		path = strings.TrimSuffix(path, "/v1") + "/v1"
	}
	address.Path = path + a.path
	address.RawPath = ""
	address.Fragment = ""
	return address, nil
}

func isWebAddress(address *url.URL) bool {
	return address.Host != "" && (address.Scheme == "http" || address.Scheme == "https")
}

// readReply tells a stream from a whole reply by the first byte, since some servers answer with JSON when they
// are asked for a stream, and some give either the wrong content type.
func (c *Client) readReply(body io.Reader) (anthropic.Response, error) {
	buffered := bufio.NewReader(body)
	for {
		first, _, err := buffered.ReadRune()
		if err != nil {
			return anthropic.Response{}, fmt.Errorf("%w: %w", anthropic.ErrCut, err)
		}
		if strings.ContainsRune(" \t\r\n\ufeff", first) {
			continue
		}
		_ = buffered.UnreadRune() // It cannot fail after a read.
		switch first {
		case '<':
			return anthropic.Response{}, errors.New("a web page came in place of a message")
		case '{', '[':
			return c.readWhole(buffered)
		}
		return c.api.readStream(c.translator, buffered)
	}
}

func (c *Client) readWhole(body io.Reader) (anthropic.Response, error) {
	var whole json.RawMessage
	if err := json.NewDecoder(body).Decode(&whole); err != nil {
		return anthropic.Response{}, fmt.Errorf("%w: %w", anthropic.ErrCut, err)
	}
	var fields map[string]any
	if json.Unmarshal(whole, &fields) != nil || fields["error"] != nil {
		return anthropic.Response{}, anthropic.ParseError(0, whole)
	}
	for _, other := range apis {
		if fields[other.replyField] != nil && fields[c.api.replyField] == nil {
			return anthropic.Response{}, anthropic.ErrOtherAPI
		}
	}
	reply, err := c.api.readWhole(c.translator, whole)
	if err == nil && len(reply.Content) == 0 && reply.StopReason == "" {
		err = errors.New("it has neither content nor a stop reason")
	}
	return reply, err
}
