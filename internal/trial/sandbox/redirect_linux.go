package sandbox

import (
	"encoding/binary"
	"net/netip"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"guardsmith/internal/trial/sandbox/helper"
)

// addressFamily is what it takes to lead all of one IP version's traffic to a box's sink. The box still has no
// device but loopback: a route makes every address local, and a rule hands the packets to the sink's sockets.
type addressFamily struct {
	name string
	// number is the family's both for sockets and for nftables.
	number byte
	// loopback is left to the box's own programs.
	loopback netip.Prefix
	// destinationAt is the offset of the destination in a packet's header.
	destinationAt uint32
	// own is a second address, without which getaddrinfo takes the family for absent.
	own netip.Addr
	// multicast stays unreachable, since the kernel would drop its packets before the sink got them.
	multicast netip.Prefix
}

var addressFamilies = []addressFamily{
	{
		name: "IPv4", number: unix.AF_INET, loopback: netip.MustParsePrefix("127.0.0.1/8"), destinationAt: 16,
		own: netip.MustParseAddr("127.0.1.1"), multicast: netip.MustParsePrefix("224.0.0.0/4"),
	},
	{
		name: "IPv6", number: unix.AF_INET6, loopback: netip.MustParsePrefix("::1/128"), destinationAt: 24,
		own: netip.MustParseAddr("fd00:5::2"), multicast: netip.MustParsePrefix("ff00::/8"),
	},
}

func (f addressFamily) id() string { return strconv.Itoa(int(f.number)) }

func (f addressFamily) sinkStep() helper.Frame {
	return frame(helper.OpSink, f.id(), string(f.rules()), string(f.routes()))
}

// rules is the batch that nft sends for this, and for its like in IPv6:
//
//	table ip sink { chain sink { type filter hook prerouting priority 0; ip daddr != 127.0.0.0/8 tproxy to :53 } }
//
// Unlike a redirect, tproxy needs no connection tracking, whose table a flood could fill for the whole machine.
func (f addressFamily) rules() []byte {
	const name, tproxyFamily, tproxyPort = "sink\x00", 1, 3
	number := func(kind uint16, value uint32) []byte {
		return attribute(kind, binary.BigEndian.AppendUint32(nil, value))
	}
	text := func(kind uint16, value string) []byte { return attribute(kind, []byte(value)) }
	nested := func(kind uint16, parts ...[]byte) []byte {
		return attribute(kind|unix.NLA_F_NESTED, slices.Concat(parts...))
	}
	expression := func(kind string, parts ...[]byte) []byte {
		return nested(unix.NFTA_LIST_ELEM, text(unix.NFTA_EXPR_NAME, kind+"\x00"), nested(unix.NFTA_EXPR_DATA, parts...))
	}
	create := func(kind uint16, parts ...[]byte) []byte {
		return netlinkMessage(unix.NFNL_SUBSYS_NFTABLES<<8|kind, []byte{f.number, 0, 0, 0}, parts...)
	}
	batch := []byte{unix.AF_UNSPEC, 0, 0, unix.NFNL_SUBSYS_NFTABLES}
	loopback := f.loopback.Addr().AsSlice()[:f.loopback.Bits()/8]
	port := binary.BigEndian.AppendUint16(nil, helper.SinkPort)
	return slices.Concat(
		netlinkMessage(unix.NFNL_MSG_BATCH_BEGIN, batch),
		create(unix.NFT_MSG_NEWTABLE, text(unix.NFTA_TABLE_NAME, name)),
		create(unix.NFT_MSG_NEWCHAIN,
			text(unix.NFTA_CHAIN_TABLE, name), text(unix.NFTA_CHAIN_NAME, name), text(unix.NFTA_CHAIN_TYPE, "filter\x00"),
			nested(unix.NFTA_CHAIN_HOOK,
				number(unix.NFTA_HOOK_HOOKNUM, unix.NF_INET_PRE_ROUTING), number(unix.NFTA_HOOK_PRIORITY, 0))),
		create(unix.NFT_MSG_NEWRULE,
			text(unix.NFTA_RULE_TABLE, name), text(unix.NFTA_RULE_CHAIN, name),
			nested(unix.NFTA_RULE_EXPRESSIONS,
				expression("payload",
					number(unix.NFTA_PAYLOAD_DREG, unix.NFT_REG_1),
					number(unix.NFTA_PAYLOAD_BASE, unix.NFT_PAYLOAD_NETWORK_HEADER),
					number(unix.NFTA_PAYLOAD_OFFSET, f.destinationAt), number(unix.NFTA_PAYLOAD_LEN, uint32(len(loopback)))),
				expression("cmp",
					number(unix.NFTA_CMP_SREG, unix.NFT_REG_1), number(unix.NFTA_CMP_OP, unix.NFT_CMP_NEQ),
					nested(unix.NFTA_CMP_DATA, attribute(unix.NFTA_DATA_VALUE, loopback))),
				expression("immediate",
					number(unix.NFTA_IMMEDIATE_DREG, unix.NFT_REG_1),
					nested(unix.NFTA_IMMEDIATE_DATA, attribute(unix.NFTA_DATA_VALUE, port))),
				expression("tproxy", number(tproxyFamily, uint32(f.number)), number(tproxyPort, unix.NFT_REG_1)))),
		netlinkMessage(unix.NFNL_MSG_BATCH_END, batch),
	)
}

// routes is what ip sends for this, and for its like in IPv6. With that source, the sink's answers pass the rule.
//
//	ip address add 127.0.1.1/32 dev lo
//	ip route add unreachable 224.0.0.0/4 table local
//	ip route add local default dev lo src 127.0.0.1 table local
func (f addressFamily) routes() []byte {
	loopbackDevice := binary.NativeEndian.AppendUint32(nil, 1)
	address := append([]byte{f.number, byte(f.own.BitLen()), unix.IFA_F_NODAD, unix.RT_SCOPE_HOST}, loopbackDevice...)
	route := func(bits int, scope, kind byte) []byte {
		return []byte{f.number, byte(bits), 0, 0, unix.RT_TABLE_LOCAL, unix.RTPROT_BOOT, scope, kind, 0, 0, 0, 0}
	}
	return slices.Concat(
		netlinkMessage(unix.RTM_NEWADDR, address, attribute(unix.IFA_LOCAL, f.own.AsSlice())),
		netlinkMessage(unix.RTM_NEWROUTE, route(f.multicast.Bits(), unix.RT_SCOPE_UNIVERSE, unix.RTN_UNREACHABLE),
			attribute(unix.RTA_DST, f.multicast.Addr().AsSlice())),
		netlinkMessage(unix.RTM_NEWROUTE, route(0, unix.RT_SCOPE_HOST, unix.RTN_LOCAL),
			attribute(unix.RTA_OIF, loopbackDevice), attribute(unix.RTA_PREFSRC, f.loopback.Addr().AsSlice())),
	)
}

func netlinkMessage(kind uint16, header []byte, attributes ...[]byte) []byte {
	body := append(slices.Clone(header), slices.Concat(attributes...)...)
	message, _ := binary.Append(nil, binary.NativeEndian, unix.NlMsghdr{ // A struct of numbers always encodes.
		Len: uint32(unix.NLMSG_HDRLEN + len(body)), Type: kind, Flags: unix.NLM_F_REQUEST | unix.NLM_F_CREATE,
	})
	return append(message, body...)
}

func attribute(kind uint16, value []byte) []byte {
	size := binary.NativeEndian.AppendUint16(nil, uint16(unix.NLA_HDRLEN+len(value)))
	padding := make([]byte, -len(value)&(unix.NLA_ALIGNTO-1))
	return slices.Concat(binary.NativeEndian.AppendUint16(size, kind), value, padding)
}
