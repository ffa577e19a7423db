package allocator

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/allot/allot/allocator/internal/wire"
)

var (
	// ErrBadSnapshot is for a snapshot that is cut short or damaged, or is none.
	ErrBadSnapshot = errors.New("bad snapshot")
	// ErrNewerSnapshot is for a snapshot in a later format than this release reads.
	ErrNewerSnapshot = errors.New("snapshot is from a newer release")
)

// A snapshot is the magic, the version (4 bytes), the length of the body (8), the
// body, and a CRC-32C of all before it (4). Numbers are big-endian.
const (
	snapshotMagic   = "allot-snapshot\n"
	snapshotVersion = 1
	versionAt       = len(snapshotMagic)
	lengthAt        = versionAt + 4
	bodyAt          = lengthAt + 8
)

func checksum(data []byte) uint32 { return crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)) }

// Snapshot returns the allocator's whole state, for [Restore]. Equal states give equal bytes.
// Callbacks that are still queued are not part of it. Other calls wait only while the state is copied.
func (a *Allocator) Snapshot() ([]byte, error) {
	header := make([]byte, bodyAt)
	copy(header, snapshotMagic)
	data, err := wire.Write(header, a.capture().code)
	if err != nil {
		return nil, fmt.Errorf("snapshot: %w", err)
	}
	binary.BigEndian.PutUint32(data[versionAt:], snapshotVersion)
	binary.BigEndian.PutUint64(data[lengthAt:], uint64(len(data)-bodyAt))
	return binary.BigEndian.AppendUint32(data, checksum(data)), nil
}

// Restore returns an allocator that makes exactly the offers that the snapshot's would have.
// Its settings come from the snapshot. Of config, only the functions are used: the callbacks,
// and Share and RankAgent, which must be given if and only if the first allocator had them.
func Restore(snapshot []byte, config Config) (*Allocator, error) {
	body, err := snapshotBody(snapshot)
	if err != nil {
		return nil, err
	}
	var im image
	if err := wire.Read(body, im.code); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrBadSnapshot, err)
	}
	return im.open(config)
}

// Clone returns an independent copy, for what-if questions. It calls only the callbacks in config.
// It has the settings of a, and its Share and RankAgent unless config gives others in their place.
func (a *Allocator) Clone(config Config) (*Allocator, error) {
	own := &a.state.config
	if config.Share == nil {
		config.Share = own.Share
	}
	if config.RankAgent == nil {
		config.RankAgent = own.RankAgent
	}
	return a.capture().open(config)
}

func (im *image) open(functions Config) (*Allocator, error) {
	if im.hasShare != (functions.Share != nil) || im.hasRank != (functions.RankAgent != nil) {
		return nil, invalidf("Config", "Share and RankAgent must be set as in the first allocator (Share: %t, RankAgent: %t)", im.hasShare, im.hasRank)
	}
	c := im.settings
	c.OnOffers, c.OnRescind, c.OnEnded, c.OnRecall = functions.OnOffers, functions.OnRescind, functions.OnEnded, functions.OnRecall
	c.OnInverseOffers, c.OnInverseRescind, c.Observer = functions.OnInverseOffers, functions.OnInverseRescind, functions.Observer
	c.Share, c.RankAgent = functions.Share, functions.RankAgent
	s, err := im.rebuild(c)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrBadSnapshot, err)
	}
	return wrap(s), nil
}

func snapshotBody(data []byte) ([]byte, error) {
	if magic := []byte(snapshotMagic); !bytes.HasPrefix(data, magic) && !bytes.HasPrefix(magic, data) {
		return nil, fmt.Errorf("%w: it does not start as a snapshot does", ErrBadSnapshot)
	}
	if len(data) < bodyAt+crc32.Size {
		return nil, fmt.Errorf("%w: it is cut short after %d bytes", ErrBadSnapshot, len(data))
	}
	end := len(data) - crc32.Size
	version, length := binary.BigEndian.Uint32(data[versionAt:]), binary.BigEndian.Uint64(data[lengthAt:])
	switch has := uint64(end - bodyAt); {
	case version > snapshotVersion:
		return nil, fmt.Errorf("%w: its format is version %d, and this release reads up to %d", ErrNewerSnapshot, version, snapshotVersion)
	case has < length:
		return nil, fmt.Errorf("%w: it is cut short by %d bytes", ErrBadSnapshot, length-has)
	case has > length:
		return nil, fmt.Errorf("%w: %d bytes follow its end", ErrBadSnapshot, has-length)
	case version == 0 || binary.BigEndian.Uint32(data[end:]) != checksum(data[:end]):
		return nil, fmt.Errorf("%w: it is damaged: the checksum does not match", ErrBadSnapshot)
	}
	return data[bodyAt:end], nil
}
