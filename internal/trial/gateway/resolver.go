package gateway

import (
	"encoding/binary"
	"net/netip"
	"regexp"
	"strings"
	"sync"

	"golang.org/x/net/dns/dnsmessage"
)

// maxNames is how many names get an address of their own. Later ones share one, which stands for no name.
const maxNames = 20_000

// Names get addresses in the ranges that are set aside for benchmarks. The last two bytes number the name.
var (
	namedIPv4 = netip.MustParsePrefix("198.18.0.0/16")
	namedIPv6 = netip.MustParsePrefix("2001:2::/112")
)

// localName matches the names of the sandbox itself, which programs ask for in ordinary work.
var localName = regexp.MustCompile(`(?i)^(localhost(\.localdomain)?|ip6-(localhost|loopback)|devbox|` +
	`((\d{1,3}\.){3}127|0\.0\.0\.0)\.in-addr\.arpa|[01](\.0){31}\.ip6\.arpa)$`)

// resolver answers every name with an address at the sink, by which a connection is traced back to the name.
type resolver struct {
	mu      sync.Mutex
	numbers map[string]uint16
	names   []string
}

// resolve answers a query, and returns the name that it asked for. The answer is nil if the data is no query.
func (r *resolver) resolve(query []byte) (name string, answer []byte) {
	var parser dnsmessage.Parser
	header, err := parser.Start(query)
	if err != nil || header.Response || header.OpCode != 0 {
		return "", nil
	}
	question, err := parser.Question()
	if err != nil {
		return "", nil
	}
	name = strings.TrimSuffix(question.Name.String(), ".")
	reply := dnsmessage.Message{
		Header: dnsmessage.Header{
			ID: header.ID, Response: true, RecursionDesired: header.RecursionDesired, RecursionAvailable: true,
		},
		Questions: []dnsmessage.Question{question},
	}
	var body dnsmessage.ResourceBody
	switch {
	case localName.MatchString(name): // /etc/hosts has all that there is to know.
	case question.Type == dnsmessage.TypeA:
		body = &dnsmessage.AResource{A: [4]byte(r.addressOf(name, namedIPv4))}
	case question.Type == dnsmessage.TypeAAAA:
		body = &dnsmessage.AAAAResource{AAAA: [16]byte(r.addressOf(name, namedIPv6))}
	}
	if body != nil {
		reply.Answers = []dnsmessage.Resource{{
			Header: dnsmessage.ResourceHeader{Name: question.Name, Class: dnsmessage.ClassINET}, Body: body,
		}}
	}
	answer, _ = reply.Pack() // A name that cannot be written back makes the query mere data.
	return name, answer
}

func (r *resolver) addressOf(name string, prefix netip.Prefix) []byte {
	r.mu.Lock()
	defer r.mu.Unlock()
	number, known := r.numbers[name]
	if !known {
		number = uint16(len(r.names) + 1)
		if len(r.names) < maxNames {
			r.numbers[name] = number
			r.names = append(r.names, name)
		}
	}
	address := prefix.Addr().AsSlice()
	binary.BigEndian.PutUint16(address[len(address)-2:], number)
	return address
}

// hostOf returns the name that an address was given to, or else the address.
func (r *resolver) hostOf(address netip.Addr) string {
	address = address.Unmap().WithZone("")
	if namedIPv4.Contains(address) || namedIPv6.Contains(address) {
		number := int(binary.BigEndian.Uint16(address.AsSlice()[address.BitLen()/8-2:]))
		r.mu.Lock()
		defer r.mu.Unlock()
		if number >= 1 && number <= len(r.names) {
			return r.names[number-1]
		}
	}
	return address.String()
}

func (r *resolver) isFull() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.names) >= maxNames
}
