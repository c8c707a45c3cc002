// The choice of faults, victims and lengths. A seed repeats the choices, but not the timing of real processes.

package main

import (
	"context"
	"errors"
	"log"
	"math/rand/v2"
	"slices"
	"time"
)

const longestFault = 7 * time.Second

// A dealer goes through the faults in a shuffled order, so that a short run has every kind.
type dealer struct {
	random  *rand.Rand
	cluster *cluster
	summary *summary
	deck    []fault
	dealt   int
}

func newDealer(random *rand.Rand, c *cluster, s *summary) *dealer {
	d := &dealer{random: random, cluster: c, summary: s}
	for _, f := range faults {
		if f.needsNetwork && c.network.router == nil {
			s.noteSkipped(f.name)
		} else {
			d.deck = append(d.deck, f)
		}
	}
	return d
}

func (d *dealer) hasDealtAll() bool { return d.dealt >= len(d.deck) }

// playNext plays a fault, and for one in three a second that overlaps it on another node.
func (d *dealer) playNext(ctx context.Context) error {
	if d.dealt%len(d.deck) == 0 {
		d.random.Shuffle(len(d.deck), func(i, j int) { d.deck[i], d.deck[j] = d.deck[j], d.deck[i] })
	}
	first := d.deck[d.dealt%len(d.deck)]
	d.dealt++
	victim, err := d.chooseVictim(ctx)
	if err != nil {
		return err
	}
	opening := d.scene(victim)
	if first.takesAll || d.random.IntN(3) > 0 {
		return d.play(ctx, first, opening)
	}

	second, overlap := pick(d.random, secondFaults), d.scene(pick(d.random, d.cluster.others(victim)))
	delay := time.Duration(d.random.Float64() * float64(opening.length))
	outcome := make(chan error)
	go func() { outcome <- d.play(ctx, first, opening) }()
	sleep(ctx, delay)
	return errors.Join(d.play(ctx, second, overlap), <-outcome)
}

func (d *dealer) play(ctx context.Context, f fault, s scene) error {
	d.summary.noteFault(f.name)
	return f.play(s, ctx)
}

// chooseVictim takes the active controller half of the time.
func (d *dealer) chooseVictim(ctx context.Context) (*node, error) {
	active, err := d.cluster.activeController(ctx)
	if err != nil {
		return nil, err
	}
	log.Printf("  %v is the active controller", active)
	return pick(d.random, slices.Concat([]*node{active, active}, d.cluster.others(active))), nil
}

func (d *dealer) scene(victim *node) scene {
	// A quarter end at once, before anyone has noticed.
	length := max(0, time.Duration((4*d.random.Float64()-1)/3*float64(longestFault)))
	return scene{d.cluster, victim, length, rand.New(rand.NewPCG(d.random.Uint64(), 0)), d.summary}
}

func pick[T any](random *rand.Rand, choices []T) T { return choices[random.IntN(len(choices))] }
