package stream

import "time"

// silences follows how long a replica has had no news from its sources. It reports no delay
// on a link that is dead, until its timeout ends that link.
type silences struct {
	sampled time.Time
	// heard holds, for each place that a channel had received up to, a time before it got there.
	heard map[string]time.Time
}

// longest takes each channel's place, and returns how long one may have been cut off unnoticed.
func (s *silences) longest(now time.Time, received []string, timeout time.Duration) (silence time.Duration) {
	heard := map[string]time.Time{}
	for _, place := range received {
		since, unmoved := s.heard[place]
		if !unmoved {
			since = s.sampled
		}
		heard[place], silence = since, max(silence, min(now.Sub(since), timeout))
	}
	s.sampled, s.heard = now, heard
	return silence
}
