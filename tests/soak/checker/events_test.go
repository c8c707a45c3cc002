package checker

import (
	"errors"
	"testing"
)

func TestAnEventIsStoredOnceWithoutGapsAndSettled(t *testing.T) {
	events, p := NewEvents(), Partition{Topic: "events"}
	events.Send(1)

	for step, c := range []struct{ got, want error }{
		{events.Read(p, 0, 0), nil},
		{events.Read(p, 1, 0), ErrDuplicated},
		{events.Read(p, 2, 1), ErrLost},
		{events.Read(p, 1, 2), ErrInvented},
		{events.Reached(1), ErrStalled},
		{errors.Join(events.Settled(0), events.Settled(1), events.Reached(1)), nil},
		{events.Reached(2), ErrStalled},
		{errors.Join(events.Read(p, 1, 1), events.Reached(2)), nil},
		{events.Reached(3), ErrStalled},
	} {
		if !errors.Is(c.got, c.want) {
			t.Errorf("step %d gave %v, not %v", step, c.got, c.want)
		}
	}
}
