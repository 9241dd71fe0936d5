package fleet

import (
	"math/rand/v2"
	"sync"
	"time"

	"guardsmith/e2e/harness"
	"guardsmith/internal/store/storetest"
)

// Fault is a kind of thing that goes wrong.
type Fault string

// The faults.
const (
	// CutStream drops the connection part of the way through a reply.
	CutStream Fault = "cut stream"
	// Storm answers the next 10 to 24 requests with 429.
	Storm Fault = "429 storm"
	// KillInTrial is kill -9 of a worker whose agent is waiting for the model.
	KillInTrial Fault = "worker killed in a trial"
	// KillAfterRecord is kill -9 of a worker that has stored a record and told no one.
	KillAfterRecord Fault = "worker killed after storing a record"
	// StoreOutage drops the next 20 to 49 requests to the store, or their answers.
	StoreOutage Fault = "store outage"
	// KillServer is kill -9 of Temporal.
	KillServer Fault = "Temporal killed"
	// KillServe is kill -9 of `guardsmith serve`, and so of Temporal and all workers at once.
	KillServe Fault = "serve killed"
	// RestartServe is SIGTERM to `guardsmith serve`, which drains and is started again.
	RestartServe Fault = "serve restarted"
	// FullDisk leaves no free byte on the disk of the store and of Temporal, for 3 to 24 seconds.
	FullDisk Fault = "full disk"
	// Reset resets the search to one of its workflow tasks, chosen at random.
	Reset Fault = "reset"
	// Damage truncates or empties an object in the store, which an operator then repairs.
	Damage Fault = "damaged object"
)

// Schedule spreads faults evenly over a search, in the order given.
type Schedule struct {
	Faults []Fault
	// Requests is how many model requests the search makes without faults.
	Requests int
	// Seed decides how long storms and outages last, and where streams are cut.
	Seed uint64
}

// injector carries a schedule out. The search's progress is its only clock.
type injector struct {
	Schedule
	// server is the process that runs Temporal.
	server *service
	outage outage
	disk   storetest.Disk
	// toOperator hands over the faults that take an operator's commands.
	toOperator chan Fault

	mu       sync.Mutex
	random   *rand.Rand
	answered int
	injected []Fault
	// serverActive means that Temporal has handed out new work since it was last killed.
	serverActive bool
	begun        map[string]bool
	stormLeft    int
	refusals     map[string]int
	diskFull     bool
	// operatorDone, unless it is nil, is closed once the operator has caused the latest fault.
	operatorDone chan struct{}
}

func newInjector(schedule Schedule, server *service) *injector {
	return &injector{
		Schedule: schedule, server: server, random: rand.New(rand.NewPCG(schedule.Seed, 0)),
		begun: map[string]bool{}, refusals: map[string]int{}, toOperator: make(chan Fault, 1),
	}
}

// due returns the next fault if its time has come, and else "". The last fifth of
// the search is kept free for faults that have had to wait for their occasion.
func (in *injector) due() Fault {
	next := len(in.injected)
	underWay := in.diskFull || in.operatorDone != nil
	if underWay || next == len(in.Faults) {
		return ""
	}
	dueAfter := (next + 1) * in.Requests * 4 / 5 / len(in.Faults)
	if in.answered < dueAfter {
		return ""
	}
	return in.Faults[next]
}

// refuses reports whether a storm takes a request. It spares one that it has taken
// three times, or a lone caller's back-off would draw the storm out for minutes.
func (in *injector) refuses(request harness.Request) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.stormLeft == 0 || in.refusals[request.Trial] == 3 {
		return false
	}
	in.stormLeft--
	in.refusals[request.Trial]++
	return true
}

// answering is called before a worker gets a reply. It returns the share of the reply to send.
func (in *injector) answering(request harness.Request, worker *service) (share float64) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if request.Opening && !in.begun[request.Trial] {
		in.begun[request.Trial], in.serverActive = true, true
	}
	in.answered++
	share = 1
	fault := in.due()
	switch {
	case fault == CutStream:
		share = 0.9 * in.random.Float64()
	case fault == Storm:
		in.stormLeft += 10 + in.random.IntN(15)
		clear(in.refusals)
	case fault == StoreOutage:
		in.outage.left.Add(20 + in.random.Int64N(30))
	case fault == KillInTrial && request.Tool == "" && worker.kill():
	case (fault == KillServer || fault == KillServe) && in.serverActive && in.server.kill(),
		fault == RestartServe && in.serverActive && in.server.terminate():
		in.serverActive = false
	case fault == FullDisk:
		in.fillDisk(time.Duration(3+in.random.IntN(22)) * time.Second)
	// A reset can need a workflow task, which a draining server does not run while it waits for the held replies.
	case fault == Reset && !in.server.draining(), fault == Damage:
		in.operatorDone = make(chan struct{})
		in.toOperator <- fault
	default:
		return share
	}
	in.injected = append(in.injected, fault)
	return share
}

func (in *injector) fillDisk(length time.Duration) {
	in.disk.Fill()
	in.diskFull = true
	time.AfterFunc(length, func() {
		in.mu.Lock()
		defer in.mu.Unlock()
		in.disk.Free()
		in.diskFull = false
	})
}

// awaitOperator holds a reply back while the operator acts, so that the search cannot end meanwhile.
func (in *injector) awaitOperator(cancelled <-chan struct{}) {
	in.mu.Lock()
	done := in.operatorDone
	in.mu.Unlock()
	if done != nil {
		select {
		case <-done:
		case <-cancelled:
		}
	}
}

func (in *injector) operatorHasActed() {
	in.mu.Lock()
	defer in.mu.Unlock()
	close(in.operatorDone)
	in.operatorDone = nil
}

func (in *injector) diskIsFull() bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.diskFull
}

// recorded is called before a worker hears that its record is stored.
func (in *injector) recorded(worker *service) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.due() == KillAfterRecord && worker.kill() {
		in.injected = append(in.injected, KillAfterRecord)
	}
}

func (in *injector) done() []Fault {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.injected
}
