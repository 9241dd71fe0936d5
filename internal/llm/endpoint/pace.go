package endpoint

import (
	"math"
	"time"
)

// The pace falls by paceCut for a refusal and rises by paceGain for a success, so
// it settles where about one request in twenty-five is refused, whatever the
// limit is and however many workers share it.
const (
	paceCut  = 0.08
	paceGain = 0.003
	// maxRun bounds what one run of refusals counts for. An outage or a long
	// Retry-After then costs a third of the pace, and not all of it.
	maxRun = 5
	// After longStreak successes in a row the limit has probably lifted, and the
	// gain grows with each further one, up to maxGain.
	longStreak = 40
	maxGain    = 0.1
	slowest    = 0.05
	// fastest is the rate above which requests are no longer paced.
	fastest = 5000
	// sampleSize is how many requests are taken to show a share of refusals.
	sampleSize = 50
	// noiseLasts is the longest that refusals which ignore the pace are allowed for, before
	// slowing down is tried again.
	noiseLasts = 2 * time.Minute
)

// pace learns how many requests a second an endpoint accepts from this worker. It is
// unlimited until the first refusal.
type pace struct {
	rate float64
	// run counts refusals since the last success, and streak the reverse.
	run, streak int
	// recent holds the times of the latest successes, to give the first rate.
	recent []time.Time

	// Some endpoints refuse a share of requests at any pace, which shows when the
	// current sample is compared with one from before slowing down. The pace then
	// keeps to a floor for a while.
	current, before sample
	floor, noise    float64
	floorUntil      time.Time
}

type sample struct {
	accepted, refused int
	// logRates sums the logarithm of the pace at each success.
	logRates     float64
	began, ended time.Time
}

// sent is the number of requests a second that were really made, which is less than
// the pace where that is above the demand.
func (s sample) sent() float64 {
	return min(s.rate(), float64(s.accepted+s.refused)/s.ended.Sub(s.began).Seconds())
}

func (s sample) rate() float64 { return math.Exp(s.logRates / float64(s.accepted)) }

func (s sample) refusedShare() float64 { return float64(s.refused) / float64(s.accepted+s.refused) }

func newPace() pace { return pace{rate: math.Inf(1)} }

func (p *pace) refused() {
	p.run = min(p.run+1, maxRun)
	p.streak = 0
}

// accepted is where the pace changes: only a success shows that the refusals
// before it came from a limit, and not from an outage.
func (p *pace) accepted(now time.Time) {
	p.recent = append(p.recent[max(0, len(p.recent)-sampleSize+1):], now)
	run := p.run
	p.run = 0
	if math.IsInf(p.rate, 1) {
		if run == 0 {
			return
		}
		p.rate = p.firstRate()
	}
	floor := slowest
	if now.Before(p.floorUntil) {
		floor = p.floor
	} else if now.After(p.floorUntil.Add(noiseLasts)) {
		// The refusals have not come back, so the next floor starts afresh.
		p.floor = 0
	}
	p.streak++
	gain := min(paceGain*(1+float64(max(0, p.streak-longStreak))/2), maxGain)
	p.rate = max(p.rate*math.Exp(gain-paceCut*float64(run)), floor)
	if p.rate > fastest {
		p.rate = math.Inf(1)
		p.current = sample{}
		p.before = sample{}
		return
	}
	p.watchForNoise(run, now)
}

// firstRate errs on the fast side: refusals correct that within seconds, whereas
// a pace that is too slow learns only as fast as it sends.
func (p *pace) firstRate() float64 {
	const atLeast = 10
	rate := float64(atLeast)
	n := len(p.recent)
	if n > atLeast {
		rate = max(rate, float64(n-1)/max(p.recent[n-2].Sub(p.recent[0]).Seconds(), 0.1))
	}
	return rate
}

// watchForNoise detects refusals that do not depend on the pace: the share of
// refusals stays the same although the pace has fallen to a third. It then sets a
// floor near the earlier pace. The floor is fixed, because a worker that is losing
// its share of a real limit to other workers sees the same signs, and workers that
// kept speeding up would compete without end.
func (p *pace) watchForNoise(run int, now time.Time) {
	if p.current.accepted == 0 {
		p.current.began = now
	}
	p.current.ended = now
	p.current.accepted++
	p.current.refused += run
	p.current.logRates += math.Log(p.rate)
	if p.current.accepted+p.current.refused < sampleSize {
		return
	}
	latest := p.current
	p.current = sample{}
	share := latest.refusedShare()
	if now.Before(p.floorUntil) {
		// Noise is the same at any pace. A share that has moved came from a limit after all.
		if share < p.noise/3 || share > 1.5*p.noise {
			p.floor, p.floorUntil = 0, now
		}
		return
	}
	switch {
	case share < 0.06 || share > 0.6:
		p.before = sample{}
	case p.before.accepted == 0 || latest.sent() > p.before.sent():
		p.before = latest
	case latest.sent() < p.before.sent()/3:
		if share > p.before.refusedShare()/2 {
			// A first floor may be a mistake, so only one that has held is raised far.
			raise := 1.3
			if p.floor > 0 {
				raise = 2
			}
			p.floor = max(p.floor, raise*p.before.sent())
			// All workers' floors end together by the clock. Otherwise each, slowing down
			// alone, would take the refusals that the others' floors cause for noise.
			p.floorUntil = now.Truncate(noiseLasts).Add(noiseLasts)
			p.noise = max(share, p.before.refusedShare())
		}
		p.before = sample{}
	}
}

// window learns how many concurrent requests an overloaded endpoint accepts.
type window struct {
	size    float64
	streak  int
	lastCut time.Time
}

func newWindow() window { return window{size: math.Inf(1)} }

// refused narrows the window once for all the requests that were out together.
func (w *window) refused(inFlight int, sent, now time.Time) {
	w.streak = 0
	if sent.After(w.lastCut) {
		w.size = max(1, 0.75*min(w.size, float64(inFlight)))
		w.lastCut = now
	}
}

// accepted widens the window by half a slot for each window of successes, and
// after a calm streak by a slot for each success.
func (w *window) accepted() {
	const widest = 1000
	w.streak++
	switch {
	case w.size > widest:
		w.size = math.Inf(1)
	case w.streak > longStreak:
		w.size++
	default:
		w.size += 0.5 / w.size
	}
}
