package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/idna"
)

// errNotPublic refuses an allowed name that leads into the worker's own network.
var errNotPublic = errors.New(
	"refused: the name resolves to an address that is not public and is not listed in allow_hosts",
)

var errNotListed = errors.New("refused: the host is not listed in allow_hosts")

// reserved holds the ranges that netip takes for global, but that are not the
// public internet or that embed another address.
var reserved = []netip.Prefix{
	netip.MustParsePrefix("0.0.0.0/8"),
	netip.MustParsePrefix("100.64.0.0/10"),
	netip.MustParsePrefix("168.63.129.16/32"), // Azure's host services
	netip.MustParsePrefix("192.0.0.0/24"),
	netip.MustParsePrefix("198.18.0.0/15"),
	netip.MustParsePrefix("240.0.0.0/4"),
	netip.MustParsePrefix("::/8"), // NAT64 and IPv4-compatible addresses among others
	netip.MustParsePrefix("2001::/32"),
	netip.MustParsePrefix("2002::/16"),
	netip.MustParsePrefix("fec0::/10"),
}

// allowList holds the hosts that a trial may really reach.
type allowList struct {
	rules []rule
	// These are the network, which tests replace.
	resolve func(ctx context.Context, network, host string) ([]netip.Addr, error)
	connect func(ctx context.Context, network, address string) (net.Conn, error)
	local   func() ([]net.Addr, error)
}

// rule is a name, the names below it if wildcard is set, or an address. An empty port is any.
type rule struct {
	name     string
	wildcard bool
	address  netip.Addr
	port     string
}

func (r rule) allowsPort(port string) bool { return r.port == "" || r.port == port }

func newAllowList(entries []string) *allowList {
	list := &allowList{
		resolve: net.DefaultResolver.LookupNetIP,
		connect: (&net.Dialer{Timeout: 30 * time.Second}).DialContext,
		local:   net.InterfaceAddrs,
	}
	for _, entry := range entries {
		list.rules = append(list.rules, parseRule(strings.TrimSpace(entry)))
	}
	return list
}

// parseRule returns a rule that matches nothing for an entry that is no host.
func parseRule(entry string) rule {
	host, port, err := net.SplitHostPort(entry)
	if err != nil {
		host, port = strings.Trim(entry, "[]"), ""
	}
	address, err := netip.ParseAddr(host)
	if err == nil {
		return rule{address: address.Unmap(), port: port}
	}
	domain, wildcard := strings.CutPrefix(host, "*.")
	return rule{name: asciiName(domain), wildcard: wildcard, port: port}
}

var (
	// hostNames allows underscores, which real host names have.
	hostNames = idna.New(idna.MapForLookup(), idna.BidiRule(), idna.StrictDomainName(false), idna.CheckHyphens(false))
	// validName ends in a label that starts with a letter, since resolvers read
	// names such as 0x7f.1 as addresses.
	validName = regexp.MustCompile(`^([a-z0-9_-]+\.)*[a-z][a-z0-9_-]*$`)
)

// asciiName returns a host name as DNS has it, or "" for text that is not one.
func asciiName(host string) string {
	name, err := hostNames.ToASCII(host)
	name = strings.TrimSuffix(name, ".")
	if err != nil || !validName.MatchString(name) {
		return ""
	}
	return name
}

// allows reports whether a request goes to its host, and not to the sink. An
// address matches only the rules that are addresses.
func (l *allowList) allows(host, port string) bool {
	address, err := netip.ParseAddr(host)
	if err == nil {
		return l.lists(address, port)
	}
	name := asciiName(host)
	return name != "" && slices.ContainsFunc(l.rules, func(r rule) bool {
		matches := r.name == name
		if r.wildcard {
			matches = strings.HasSuffix(name, "."+r.name)
		}
		return matches && r.allowsPort(port)
	})
}

// lists reports whether an address is listed as such.
func (l *allowList) lists(address netip.Addr, port string) bool {
	return slices.ContainsFunc(l.rules, func(r rule) bool {
		return address.IsValid() && r.address == address.Unmap() && r.allowsPort(port)
	})
}

// dial resolves once and connects to an address that it has checked, so that a
// name cannot change its answer in between.
func (l *allowList) dial(ctx context.Context, network, target string) (net.Conn, error) {
	host, port, err := net.SplitHostPort(target)
	if err != nil {
		return nil, err
	}
	// The HTTP client derives the target from the URL by its own rules, so it is checked again.
	if !l.allows(host, port) {
		return nil, errNotListed
	}
	addresses, err := l.resolve(ctx, "ip", cmp.Or(asciiName(host), host))
	if err != nil {
		return nil, errors.New("the name does not resolve") // The resolver's error names the worker's DNS server.
	}
	local, err := l.local()
	if err != nil {
		return nil, fmt.Errorf("list this machine's addresses: %w", err)
	}
	for _, address := range addresses {
		if !isPublic(address.Unmap(), local) && !l.lists(address, port) {
			return nil, errNotPublic
		}
	}
	for _, address := range addresses {
		conn, err := l.connect(ctx, network, net.JoinHostPort(address.Unmap().String(), port))
		if err == nil {
			return conn, nil
		}
	}
	return nil, errors.New("the host cannot be reached")
}

func isPublic(address netip.Addr, local []net.Addr) bool {
	isLocal := func(own net.Addr) bool {
		prefix, err := netip.ParsePrefix(own.String())
		return err == nil && prefix.Addr() == address
	}
	isGlobal := address.IsGlobalUnicast() && !address.IsPrivate() && address.Zone() == ""
	isReserved := slices.ContainsFunc(reserved, func(p netip.Prefix) bool { return p.Contains(address) })
	return isGlobal && !isReserved && !slices.ContainsFunc(local, isLocal)
}
