package allocator

import (
	"errors"
	"fmt"

	"github.com/allot/allot/allocator/internal/check"
	"github.com/allot/allot/allocator/internal/snapshot"
	"github.com/allot/allot/allocator/internal/wire"
	"github.com/allot/allot/internal/sealed"
)

// The errors for saved state that cannot be restored. Package revocable has the same two values.
var (
	// ErrDamaged is for a snapshot that is cut short, altered, or of another kind. The message says which.
	ErrDamaged = sealed.ErrDamaged
	// ErrVersion is for a snapshot in a later format than this release reads.
	ErrVersion = sealed.ErrVersion
)

var snapshotFormat = sealed.Format{Kind: "snapshot", Version: snapshot.Version}

// Snapshot returns the allocator's whole state, for [Restore]. Equal states give equal bytes.
// Callbacks that are still queued are not part of it. Other calls wait only while the state is copied.
// Under [Allocator.Run] it first moves the clock to the present, unless a callback calls it.
func (a *Allocator) Snapshot() ([]byte, error) {
	im, err := a.capture()
	if err != nil {
		return nil, fmt.Errorf("snapshot: %w", err)
	}
	data, err := wire.Write(snapshotFormat.Header(), func(c *wire.Coder) {
		c.Version = snapshot.Version
		im.code(c)
	})
	if err != nil {
		return nil, fmt.Errorf("snapshot: %w", err)
	}
	return snapshotFormat.Finish(data), nil
}

// Restore returns an allocator that goes on from a snapshot. Give it the config that you would give to [New].
// If that is the first allocator's, it makes exactly the offers that the first would have.
//
// With other settings, allocations, offers, filters and requests stay as they are, and the new settings decide from
// then on. Holds that they would not make are ended, and without LendIdle the next cycle recalls all loans.
//
// A config with no setting at all, only functions, keeps those of the snapshot. It must then have Share,
// RankAgent and the functions of Policy if and only if the first allocator had them.
// Bad data gets [ErrDamaged] or [ErrVersion].
func Restore(snapshot []byte, config Config) (*Allocator, error) {
	if err := config.validate(); err != nil {
		return nil, err
	}
	return restore(snapshot, func(im *image) (*Allocator, error) { return im.openWith(config) })
}

func restore(snapshot []byte, open func(*image) (*Allocator, error)) (*Allocator, error) {
	body, err := snapshotFormat.Open(snapshot)
	if err != nil {
		return nil, err
	}
	var restored *Allocator
	var refusal error
	err = wire.Read(body, func(c *wire.Coder) {
		c.Version = snapshotFormat.VersionOf(snapshot)
		im := blankImage()
		im.code(c)
		if c.Err() == nil {
			restored, refusal = open(im) // which reads the rest
			c.Fail(refusal)
		}
	})
	switch {
	case err == nil:
		return restored, nil
	case errors.Is(err, refusal):
		return nil, refusal
	}
	return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
}

// Clone returns an independent copy, for what-if questions. It calls only the callbacks in config.
// Its settings are as for [Restore]. It has the Share, RankAgent and Policy of a, unless config gives others in their place.
func (a *Allocator) Clone(config Config) (*Allocator, error) {
	own := &a.config
	if config.Share == nil {
		config.Share = own.Share
	}
	if config.RankAgent == nil {
		config.RankAgent = own.RankAgent
	}
	if config.Policy.String() == "" {
		config.Policy = own.Policy
	}
	if err := config.validate(); err != nil {
		return nil, err
	}
	im, err := a.capture()
	if err != nil {
		return nil, fmt.Errorf("clone: %w", err)
	}
	return im.openWith(config)
}

// openWith is for a valid config.
func (im *image) openWith(config Config) (*Allocator, error) {
	if haveSameSettings(config, Config{}) {
		return im.openAsSaved(config)
	}
	a, err := im.open(config)
	// Other functions leave nothing to adopt. They only rank what is allowed, and restoring ranks anew.
	if err == nil && !haveSameSettings(config.withDefaults(), im.settings) {
		a.state.AdoptSettings(im.settings.LendIdle)
	}
	return a, err
}

// openAsSaved joins the image's settings with the functions of a config.
func (im *image) openAsSaved(functions Config) (*Allocator, error) {
	if im.HasShare != (functions.Share != nil) || im.HasRank != (functions.RankAgent != nil) {
		return nil, check.Invalidf("Config", "Share and RankAgent must be set as in the first allocator (Share: %t, RankAgent: %t)", im.HasShare, im.HasRank)
	}
	if given := functions.Policy.String(); given != im.Policy {
		return nil, check.Invalidf("Config.Policy", "it must have the functions of the first allocator, %.80q, and has %q", im.Policy, given)
	}
	c := im.settings
	c.OnOffers, c.OnRescind, c.OnEnded, c.OnRecall = functions.OnOffers, functions.OnRescind, functions.OnEnded, functions.OnRecall
	c.OnInverseOffers, c.OnInverseRescind, c.Observer = functions.OnInverseOffers, functions.OnInverseRescind, functions.Observer
	c.OnDrained = functions.OnDrained
	c.OnBooking = functions.OnBooking
	c.Share, c.RankAgent, c.Policy = functions.Share, functions.RankAgent, functions.Policy
	if c.hasIdleAgentOrder() {
		c.AgentOrder = RandomOrder // a stored snapshot may have both, and the order then had no effect
	}
	return im.open(c)
}

func (im *image) open(config Config) (*Allocator, error) {
	if err := config.validate(); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	a := newAllocator(config)
	if err := im.Restore(a.state.Machine); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	if err := a.halt.err(); err != nil {
		return nil, err
	}
	return a, nil
}

// capture copies the state into an image.
func (a *Allocator) capture() (*image, error) {
	s := a.read()
	defer a.mu.Unlock()
	if a.halt.inEvent {
		return nil, a.halt.err()
	}
	// The observer is told that time has passed. If it then took a snapshot, it would be told again, for ever.
	if a.clock != nil && !isInCallback() {
		a.catchUp()
		a.sendOn()
	}
	im := &image{Image: snapshot.Capture(s.Machine), settings: a.Config()}
	im.HasShare, im.HasRank, im.Policy = a.config.Share != nil, a.config.RankAgent != nil, a.config.Policy.String()
	return im, nil
}
