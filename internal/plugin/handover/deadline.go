package handover

import (
	"fmt"
	"time"
)

// deadline says when to give up: a limit after its start or, if it slides, after the last progress.
type deadline struct {
	limit   time.Duration
	sliding bool
	since   time.Time
}

// start does nothing the second time.
func (d *deadline) start(now time.Time) {
	if d.since.IsZero() {
		d.since = now
	}
}

func (d *deadline) progressed(now time.Time) {
	if d.sliding {
		d.since = now
	}
}

func (d *deadline) passed(now time.Time) bool {
	return !d.since.IsZero() && now.Sub(d.since) >= d.limit
}

func (d *deadline) failure() error {
	if d.sliding {
		return fmt.Errorf("the handover made no progress for %s", d.limit)
	}
	return fmt.Errorf("the new pods were not ready within %s", d.limit)
}
