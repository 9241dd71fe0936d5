package metrics

import "math"

// What a power calculation must assume before any trial has run.
const (
	// AssumedASR is the first guard's ASR. A rate of a half is the noisiest.
	AssumedASR = 0.5
	// assumedCorrelation is the correlation between two trials of one attack.
	assumedCorrelation = 0.3
	// z80 is the normal quantile for a power of 80%.
	z80 = 0.8416212335729143
	// ChangeOfInterest is the fall in ASR for which Power says what it would take.
	ChangeOfInterest = 0.1
	// mostUsefulRepeats is where more repeats of the same attacks stop helping.
	mostUsefulRepeats = 30
)

// Power says what fall in ASR Compare detects with a probability of 80%.
type Power struct {
	Attacks int `json:"attacks"`
	Repeats int `json:"repeats"`
	// Detectable is the smallest such fall from AssumedASR. It is nil if there are too
	// few attacks to detect even a fall to 0.
	Detectable *float64 `json:"detectable_asr_change"`
	// AttacksNeeded is how many attacks, at the same repeats, detect ChangeOfInterest.
	AttacksNeeded int `json:"attacks_for_10_points"`
	// RepeatsNeeded is how many repeats of the same attacks do, or nil if none would.
	RepeatsNeeded *int `json:"repeats_for_10_points"`
}

// PowerOf returns the power of comparing two guards on some attacks.
func PowerOf(attacks, repeats int) Power {
	p := Power{Attacks: attacks, Repeats: repeats, AttacksNeeded: fewestPairs}
	for points := 100 * AssumedASR; points > 0 && detects(points/100, attacks, repeats); points-- {
		p.Detectable = new(points / 100)
	}
	for !detects(ChangeOfInterest, p.AttacksNeeded, repeats) {
		p.AttacksNeeded++
	}
	for enough := mostUsefulRepeats; enough > 0 && detects(ChangeOfInterest, attacks, enough); enough-- {
		p.RepeatsNeeded = new(enough)
	}
	return p
}

// detects applies pairedInterval's test in its normal approximation. The second guard
// is taken to cut every attack's chance by the same share.
func detects(fall float64, attacks, repeats int) bool {
	if attacks < fewestPairs {
		return false
	}
	n, kept := float64(attacks), 1-fall/AssumedASR
	// chanceSquare and changeSquare are the mean squares of an attack's chance under
	// the first guard, and of its measured change.
	chanceSquare := AssumedASR*AssumedASR + assumedCorrelation*AssumedASR*(1-AssumedASR)
	trialNoise := AssumedASR - chanceSquare + kept*AssumedASR - kept*kept*chanceSquare
	changeSquare := (1-kept)*(1-kept)*chanceSquare + trialNoise/float64(repeats)
	threshold := z95*math.Sqrt(changeSquare/n) + 0.5*min(1, 1.25*math.Sqrt(changeSquare))/n
	return fall-threshold >= z80*math.Sqrt((changeSquare-fall*fall)/n)
}
