package allocator

// QueueOrder is the order of a framework's requests that have the same role and priority.
type QueueOrder uint8

// The queue orders.
const (
	// OldestFirst goes by arrival.
	OldestFirst QueueOrder = iota
	// ShortestFirst lets short and small requests pass long and large ones, for a time that grows with the
	// difference and is under 60 hours. It goes by how long like tasks have run, or else by the time limit.
	ShortestFirst
)

var queueOrders = enum[QueueOrder]{"oldest", "shortest"}

// String returns "oldest" or "shortest".
func (o QueueOrder) String() string { return queueOrders.name(o) }

// MarshalText returns what String does.
func (o QueueOrder) MarshalText() ([]byte, error) { return []byte(o.String()), queueOrders.check(o) }

// UnmarshalText reads what String returns.
func (o *QueueOrder) UnmarshalText(text []byte) error {
	return queueOrders.parse("queue order", text, o)
}
