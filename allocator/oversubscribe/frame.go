package oversubscribe

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"

	"github.com/allot/allot/revocable"
)

// A snapshot is the magic, a 16-bit version, the 64-bit size of the body, the body, and
// the CRC-32 of all that, little-endian. Later versions keep that frame.
const (
	magic         = "ALOS"
	formatVersion = 1
	headerSize    = len(magic) + 2 + 8
)

var byteOrder = binary.LittleEndian

func frame(version uint16, body []byte) []byte {
	data := byteOrder.AppendUint16([]byte(magic), version)
	data = append(byteOrder.AppendUint64(data, uint64(len(body))), body...)
	return byteOrder.AppendUint32(data, crc32.ChecksumIEEE(data))
}

func unframe(data []byte) (body []byte, err error) {
	if !bytes.HasPrefix([]byte(magic), data[:min(len(data), len(magic))]) {
		return nil, damagedf("it does not start with %q", magic)
	}
	end := len(data) - crc32.Size
	if end < headerSize {
		return nil, fmt.Errorf("%w after %d bytes", revocable.ErrTruncated, len(data))
	}
	version, size := byteOrder.Uint16(data[len(magic):]), byteOrder.Uint64(data[len(magic)+2:])
	switch body = data[headerSize:end]; {
	case uint64(len(body)) < size:
		return nil, fmt.Errorf("%w after %d bytes", revocable.ErrTruncated, len(data))
	case uint64(len(body)) > size:
		return nil, damagedf("%d bytes follow its end", uint64(len(body))-size)
	case byteOrder.Uint32(data[end:]) != crc32.ChecksumIEEE(data[:end]):
		return nil, damagedf("the checksum does not match")
	case version > formatVersion:
		return nil, fmt.Errorf("%w: format %d, where this release reads %d", revocable.ErrNewerVersion, version, formatVersion)
	}
	return body, nil
}

func damagedf(format string, args ...any) error {
	return fmt.Errorf("%w: %s", revocable.ErrDamaged, fmt.Sprintf(format, args...))
}
