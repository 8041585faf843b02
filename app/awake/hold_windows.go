package awake

import (
	"context"
	"runtime"
	"sync"
	"unsafe"

	"linco-tray/bridge/nudge"

	"golang.org/x/sys/windows"
)

const (
	esContinuous         = 0x80000000
	esSystemRequired     = 0x1
	deviceNotifyCallback = 2
)

// hold sets the execution state of a thread, which it keeps for that.
func hold(ctx context.Context, _ string, mainsOnly bool, taken func()) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var changes <-chan struct{}
	if mainsOnly {
		var err error
		if changes, err = powerChanges(); err != nil {
			return err
		}
	}
	set := windows.NewLazySystemDLL("kernel32.dll").NewProc("SetThreadExecutionState")
	return whileWanted(ctx, changes, func() bool { return !mainsOnly || onMains() }, func() (func(), error) {
		if previous, _, err := set.Call(esContinuous | esSystemRequired); previous == 0 {
			return nil, err
		}
		taken()
		return func() { _, _, _ = set.Call(esContinuous) }, nil
	})
}

func onMains() bool {
	var status struct { // SYSTEM_POWER_STATUS
		acLine, _, _, _ byte
		_, _            uint32
	}
	ok, _, _ := windows.NewLazySystemDLL("kernel32.dll").NewProc("GetSystemPowerStatus").Call(uintptr(unsafe.Pointer(&status)))
	return ok != 0 && status.acLine == 1
}

// subscriber is DEVICE_NOTIFY_SUBSCRIBE_PARAMETERS. The system may keep its address.
var subscriber struct{ callback, context uintptr }

// powerChanges subscribes once, because Go never frees a callback.
var powerChanges = sync.OnceValues(func() (<-chan struct{}, error) {
	changes := make(chan struct{}, 1)
	subscriber.callback = windows.NewCallback(func(_, _, _ uintptr) uintptr {
		nudge.Send(changes)
		return 0
	})
	source := windows.GUID{Data1: 0x5d3e9a59, Data2: 0xe9d5, Data3: 0x4b00, Data4: [8]byte{0xa6, 0xbd, 0xff, 0x34, 0xff, 0x51, 0x65, 0x48}} // GUID_ACDC_POWER_SOURCE
	register := windows.NewLazySystemDLL("powrprof.dll").NewProc("PowerSettingRegisterNotification")
	if err := register.Find(); err != nil {
		return nil, err
	}
	var registration uintptr
	code, _, _ := register.Call(uintptr(unsafe.Pointer(&source)), deviceNotifyCallback, uintptr(unsafe.Pointer(&subscriber)), uintptr(unsafe.Pointer(&registration)))
	if code != 0 {
		return nil, windows.Errno(code)
	}
	return changes, nil
})
