package endpoint

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	mathrand "math/rand/v2"
	"slices"
	"sync"
	"time"

	"guardsmith/internal/store"
)

const (
	leaseFormat = 1
	// A lease is renewed about every leaseTick and lasts leaseTerm, which is how
	// long a killed worker's share stays unused.
	leaseTick = time.Second
	leaseTerm = 10 * time.Second
	// leaseLinger keeps a share through the gaps between a trial's requests.
	leaseLinger = 3 * time.Second
	// leaseRotation is how often the slots that do not divide evenly move on.
	leaseRotation = 20 * time.Second
)

// claim is a lease as it is stored: the part of each cap that a worker may be
// using. A cap that is not set is claimed as 0.
type claim struct {
	Format int       `json:"format"`
	Rate   float64   `json:"rate"`
	Slots  float64   `json:"slots"`
	Until  time.Time `json:"until"`
}

// lease keeps a worker's share of the fleet's caps while the worker has calls.
// The caps hold without a lock because of the order of steps. To shrink its share, a
// worker first lowers its use and then its claim. To grow it, the worker raises its
// claim, reads the other claims again, and only then raises its use.
type lease struct {
	store       store.Store
	folder, key string
	caps        share
	queue       *queue
	// held and noShare belong to the renewing goroutine.
	held    share
	noShare bool

	mu       sync.Mutex
	calls    int
	lastCall time.Time
	// stop is set while a goroutine renews, and stopped is closed when it has ended.
	stop    context.CancelFunc
	stopped chan struct{}
}

func newLease(fleet store.Store, endpoint string, caps share, queue *queue) *lease {
	folder := "leases/" + store.Key("endpoint", endpoint) + "/"
	queue.setShare(share{})
	stopped := make(chan struct{})
	close(stopped)
	return &lease{store: fleet, folder: folder, key: folder + rand.Text(), caps: caps, queue: queue, stopped: stopped}
}

// use keeps the lease until done is called.
func (l *lease) use() (done func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.calls++
	if l.stop == nil {
		ctx, stop := context.WithCancel(context.Background())
		previous, stopped := l.stopped, make(chan struct{})
		l.stop, l.stopped = stop, stopped
		go func() {
			defer close(stopped)
			<-previous
			l.renewUntilIdle(ctx)
		}()
	}
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.calls--
		l.lastCall = time.Now()
	}
}

// close gives the lease up, unless calls still need it.
func (l *lease) close() {
	stopped := l.stopIfIdle(0)
	if stopped != nil {
		<-stopped
	}
}

func (l *lease) stopIfIdle(idle time.Duration) <-chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.calls > 0 || time.Since(l.lastCall) < idle {
		return nil
	}
	if l.stop != nil {
		l.stop()
		l.stop = nil
	}
	return l.stopped
}

func (l *lease) renewUntilIdle(ctx context.Context) {
	for ctx.Err() == nil {
		// During an outage of the store, every worker keeps its current share.
		err := l.renew(ctx)
		noShare := err != nil && (l.held.rate == 0 || l.held.slots == 0)
		if noShare {
			l.noShare = true
			l.queue.setOutage("no share of its caps can be leased: " + err.Error())
		} else if l.noShare {
			l.noShare = false
			l.queue.setOutage("")
		}
		select {
		case <-ctx.Done():
		case <-time.After(leaseTick/2 + mathrand.N(leaseTick)):
			l.stopIfIdle(leaseLinger)
		}
	}
	l.hold(share{})
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	_ = l.store.Delete(ctx, l.key) // The lease expires anyway.
}

func (l *lease) renew(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, leaseTerm/2)
	defer cancel()
	due, err := l.fairShare(ctx)
	if err != nil {
		return err
	}
	inFlight := l.hold(lesser(due, l.held))
	if err := store.PutJSON(ctx, l.store, l.key, claim{
		Format: leaseFormat, Rate: finite(due.rate), Slots: max(finite(due.slots), float64(inFlight)),
		Until: time.Now().Add(leaseTerm),
	}); err != nil || due == l.held {
		return err
	}
	stillDue, err := l.fairShare(ctx)
	if err == nil {
		l.hold(lesser(due, stillDue))
	}
	return err
}

func (l *lease) hold(s share) (inFlight int) {
	l.held = s
	return l.queue.setShare(s)
}

func lesser(a, b share) share { return share{min(a.rate, b.rate), min(a.slots, b.slots)} }

// fairShare returns an equal share of the caps, or what the others leave if that is less.
func (l *lease) fairShare(ctx context.Context) (share, error) {
	keys, err := l.store.List(ctx, l.folder)
	if err != nil {
		return share{}, err
	}
	free, active := l.caps, []string{l.key}
	for _, key := range keys {
		if key == l.key {
			continue
		}
		other, err := store.GetJSON[claim](ctx, l.store, key)
		switch {
		case errors.Is(err, store.ErrNotFound), errors.Is(err, store.ErrDamaged):
			// A living worker soon writes it again.
		case err != nil:
			return share{}, err
		case time.Since(other.Until) > leaseTerm:
			_ = l.store.Delete(ctx, key) // Its worker died. If this fails, another worker deletes it.
		case other.Format > leaseFormat:
			return share{}, fmt.Errorf("%s has format %d, from a newer Guardsmith: upgrade this worker", key, other.Format)
		case time.Now().Before(other.Until):
			active = append(active, key)
			free = share{free.rate - other.Rate, free.slots - other.Slots}
		}
	}
	slices.Sort(active)
	workers := len(active)
	rank := (slices.Index(active, l.key) + int(time.Now().Unix()/int64(leaseRotation.Seconds()))) % workers
	equal := share{l.caps.rate / float64(workers), math.Floor((l.caps.slots + float64(rank)) / float64(workers))}
	// A tiny remainder of the rate is a rounding error.
	if free.rate < equal.rate/100 {
		free.rate = 0
	}
	return lesser(equal, share{free.rate, max(free.slots, 0)}), nil
}
