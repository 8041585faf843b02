package bus

import (
	"errors"
	"sync/atomic"

	"github.com/godbus/dbus/v5"
)

// AnswerInOrder makes an idle connection answer the calls to one interface in the order in which they came.
// godbus otherwise answers each on its own goroutine, in any order.
// It hands each call and its answer to answered, on a goroutine of its own.
// The function that it returns runs a change between two answers. The change must not wait for a reply on conn.
func AnswerInOrder(conn *dbus.Conn, iface string, answered func(call, answer *dbus.Message)) (between func(change func()), err error) {
	o := &order{iface: iface, answered: answered, turn: make(chan struct{}, 1), closed: conn.Context().Done()}
	o.serial.Store(1 << 16) // clear of those that the connection has used
	// The connection's reader looks at these options without a lock. While it hands its messages to an eavesdropper
	// it does not, and the first of them proves that it has finished with the earlier ones.
	overheard := make(chan *dbus.Message, 1)
	conn.Eavesdrop(overheard)
	defer conn.Eavesdrop(nil)
	conn.BusObject().Go("org.freedesktop.DBus.Peer.Ping", 0, nil)
	select {
	case <-overheard:
	case <-o.closed:
		return nil, dbus.ErrClosed
	}
	return o.between, errors.Join(dbus.WithSerialGenerator(o)(conn), dbus.WithOutgoingInterceptor(o.sending)(conn), dbus.WithIncomingInterceptor(o.received)(conn))
}

// order holds each call back until the answer to the one before has been written.
// It is the serial generator because retiring a serial is the only sign of that.
type order struct {
	iface    string
	answered func(call, answer *dbus.Message)
	turn     chan struct{} // full while a call is being answered, or a change is being made
	closed   <-chan struct{}
	call     atomic.Pointer[dbus.Message]
	answer   atomic.Uint32
	serial   atomic.Uint32
}

func (o *order) between(change func()) {
	select {
	case o.turn <- struct{}{}:
		defer func() { <-o.turn }()
	case <-o.closed:
	}
	change()
}

func (o *order) received(msg *dbus.Message) {
	if msg.Type != dbus.TypeMethodCall || msg.Flags&dbus.FlagNoReplyExpected != 0 || msg.Headers[dbus.FieldInterface].Value() != o.iface {
		return
	}
	select {
	case o.turn <- struct{}{}:
		o.call.Store(msg)
	case <-o.closed:
	}
}

func (o *order) sending(msg *dbus.Message) {
	call := o.call.Load()
	if call != nil && msg.Headers[dbus.FieldReplySerial].Value() == call.Serial() &&
		msg.Headers[dbus.FieldDestination].Value() == call.Headers[dbus.FieldSender].Value() {
		o.answer.Store(msg.Serial())
		if msg.Type == dbus.TypeMethodReply {
			go o.answered(call, msg)
		}
	}
}

func (o *order) GetSerial() uint32 {
	if serial := o.serial.Add(1); serial != 0 {
		return serial
	}
	return o.serial.Add(1)
}

func (o *order) RetireSerial(serial uint32) {
	if serial != 0 && o.answer.CompareAndSwap(serial, 0) {
		o.call.Store(nil)
		<-o.turn
	}
}
