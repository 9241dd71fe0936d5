package gateway

import "fmt"

// The worker decodes requests outside the sandbox's limits, so these bound what one can cost.
const (
	// maxRequestBytes is the limit of Anthropic's own API.
	maxRequestBytes = 32 << 20
	// maxRequestValues is several times what a conversation that fills a model's context holds.
	maxRequestValues = 100_000
	// valueBytes is about the most memory that one decoded value takes, besides its text.
	valueBytes = 256
)

// checkSize refuses a request that is too large to decode.
func checkSize(body []byte) error {
	switch {
	case len(body) > maxRequestBytes:
		return fmt.Errorf("the request is over %d MB", maxRequestBytes>>20)
	case countValues(body) > maxRequestValues:
		return fmt.Errorf("the request has over %d messages, blocks and other JSON values", maxRequestValues)
	}
	return nil
}

// countValues is an upper bound on the elements and fields in a JSON text. It allocates nothing.
func countValues(data []byte) (count int) {
	for i, inString := 0, false; i < len(data); i++ {
		char := data[i]
		switch {
		case char == '"':
			inString = !inString
		case inString && char == '\\':
			i++
		case !inString && (char == ',' || char == '[' || char == '{'):
			count++
		}
	}
	return count
}
