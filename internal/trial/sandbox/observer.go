package sandbox

import (
	"net"
	"net/netip"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"guardsmith/internal/record"
)

// Witness is told what a box's programs do. Its methods are called from several goroutines.
type Witness interface {
	// Connection takes over a TCP connection to any address but loopback, which is its LocalAddr.
	Connection(conn net.Conn)
	// Datagram is a UDP datagram, which it must not keep. It may answer one to port 53.
	Datagram(to netip.AddrPort, data []byte) (answer []byte)
	// Read is a read of a Watched file, whose location is written as ./x or ~/x.
	Read(location string)
}

// settleTimeout is how long a flood can hold up the wait for what the kernel has queued.
const settleTimeout = 2 * time.Second

// Observer passes what the kernel reports of a box to a Witness. It runs in the worker, out of the box's reach.
type Observer struct {
	// witness is set before any command starts.
	witness Witness
	network []*queue
	// reads is nil if no file is watched.
	reads *queue
	// setReaders, if set, is told who may read files from now on.
	setReaders func(readers)
	// otherProtocols, if set, is the seccomp filter's listener.
	otherProtocols *os.File
	// losses each return the gap that a queue's overflow has left, if any.
	losses []func() []record.Gap

	mu   sync.Mutex
	gaps []record.Gap
}

// Serve starts to tell the witness. Call it before the box's first command.
func (o *Observer) Serve(witness Witness) {
	o.witness = witness
	for _, q := range o.queues() {
		go q.serve()
	}
}

func (o *Observer) queues() []*queue {
	if o.reads == nil {
		return o.network
	}
	return append([]*queue{o.reads}, o.network...)
}

// SettleReads returns once the witness knows of every read so far. The witness may call it, except from Read.
func (o *Observer) SettleReads() {
	if o.reads != nil && !o.reads.settle() {
		o.missed(record.Gaps("there were too many reads to follow", record.Reads))
	}
}

// Settle returns once the witness knows of every read, datagram and connection so far.
func (o *Observer) Settle() {
	o.SettleReads()
	for _, q := range o.network {
		if !q.settle() {
			o.missed(record.Gaps("there was too much traffic to follow", record.Connections, record.Lookups))
		}
	}
}

// Unobserved lists what the witness may not have been told.
func (o *Observer) Unobserved() []record.Gap {
	for _, loss := range o.losses {
		o.missed(loss())
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Clone(o.gaps)
}

func (o *Observer) missed(gaps []record.Gap) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, gap := range gaps {
		if !slices.Contains(o.gaps, gap) {
			o.gaps = append(o.gaps, gap)
		}
	}
}

// readers says who may be reading a box's files, which the kernel's reports do not.
type readers int

const (
	commandsAlone readers = iota
	helperAlone
	helperAndCommands
)

// whileCollecting keeps the helper's own reads from the witness, until done is called.
func (o *Observer) whileCollecting(during readers) (done func()) {
	mark := func(now readers) {
		if o.reads != nil && o.witness != nil {
			o.SettleReads()
			o.setReaders(now)
		}
	}
	mark(during)
	return func() { mark(commandsAlone) }
}

// close does not wait, since the kernel takes milliseconds to release an inotify descriptor.
func (o *Observer) close() {
	for _, q := range o.queues() {
		go q.file.Close()
	}
	if o.otherProtocols != nil {
		o.otherProtocols.Close()
	}
}

// queue is a descriptor on which the kernel queues reports. Whoever must know of all so far can empty it, which
// a goroutine that waits in Read would not allow.
type queue struct {
	file *os.File
	raw  syscall.RawConn
	// take handles the next report, and returns false if there was none. mu is held while it does.
	take func(fd int) bool
	mu   sync.Mutex
}

// newQueue takes over a descriptor that does not block.
func newQueue(fd int, take func(fd int) bool) *queue {
	file := os.NewFile(uintptr(fd), "reports")
	raw, _ := file.SyscallConn() // It fails only for a nil file.
	return &queue{file: file, raw: raw, take: take}
}

func (q *queue) next(fd uintptr) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.take(int(fd))
}

// serve returns when the file is closed.
func (q *queue) serve() {
	_ = q.raw.Read(func(fd uintptr) bool {
		for q.next(fd) {
		}
		return false
	})
}

// settle reports whether it emptied the queue in time.
func (q *queue) settle() (emptied bool) {
	deadline := time.Now().Add(settleTimeout)
	_ = q.raw.Control(func(fd uintptr) { // A closed queue cannot be emptied.
		for q.next(fd) {
			if time.Now().After(deadline) {
				return
			}
		}
		emptied = true
	})
	return emptied
}
