package sandbox

import (
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	holdArgument = "--sandbox-hold"
	maxPorts     = 200 // of the computer's that a private network repeats; one message carries 253 files at most
)

func init() {
	if len(os.Args) > 1 && os.Args[1] == holdArgument {
		fmt.Fprintln(os.Stderr, hold(os.Args[2:]))
		os.Exit(cannotRun)
	}
}

// hold runs in the outer layer. It hands the session ports of the private network: those that were asked for, and first
// a free one for the proxy. Then it makes way for the smallest program that can wait for the end of its input.
func hold(ports []string) error {
	wait := "read -r _"
	if os.Getpid() == 1 { // there is no bubblewrap to do these
		wait = "(read -r _); :" // a shell that waits for a child also collects the orphans
		if err := raiseLoopback(); err != nil {
			return err
		}
	}
	var fds []int
	for _, port := range append(ports, "0") {
		fd, err := listenOn(port)
		if err == nil {
			fds = append(fds, fd)
		} else if port == "0" {
			return err
		}
	}
	slices.Reverse(fds)
	if err := syscall.Sendmsg(syscall.Stdin, []byte{0}, syscall.UnixRights(fds...), nil, 0); err != nil {
		return err
	}
	return syscall.Exec("/bin/sh", []string{"linco-tray-sandbox", "-c", wait}, os.Environ())
}

func listenOn(port string) (fd int, err error) {
	address := &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}
	if address.Port, err = strconv.Atoi(port); err != nil {
		return 0, err
	}
	if fd, err = syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0); err != nil {
		return 0, err
	}
	if err := syscall.Bind(fd, address); err != nil {
		return 0, err
	}
	return fd, syscall.Listen(fd, syscall.SOMAXCONN)
}

// receiveListeners takes the holder's message, to which the kernel adds the sender's process id.
func receiveListeners(link *net.UnixConn) (pid int, listeners []net.Listener, err error) {
	control := make([]byte, syscall.CmsgSpace(4*(maxPorts+1))+syscall.CmsgSpace(syscall.SizeofUcred))
	_ = link.SetReadDeadline(time.Now().Add(startTimeout))
	_, n, _, _, err := link.ReadMsgUnix(make([]byte, 1), control)
	if err != nil {
		return 0, nil, err
	}
	messages, err := syscall.ParseSocketControlMessage(control[:n])
	if err != nil || len(messages) != 2 {
		return 0, nil, errors.New("it sent no port")
	}
	sender, senderErr := syscall.ParseUnixCredentials(&messages[0])
	fds, err := syscall.ParseUnixRights(&messages[1])
	if err = errors.Join(senderErr, err); err != nil {
		return 0, nil, err
	}
	for _, fd := range fds {
		file := os.NewFile(uintptr(fd), "port")
		listener, failed := net.FileListener(file)
		listeners, err = append(listeners, listener), errors.Join(err, failed, file.Close())
	}
	return int(sender.Pid), listeners, err
}

// listeningPorts lists the TCP ports on which this computer's programs listen, lowest first.
func listeningPorts() (ports []string) {
	const listening = "0A"
	var numbers []uint64
	for _, name := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		table, _ := os.ReadFile(name) // the second is missing without IPv6
		for line := range strings.Lines(string(table)) {
			if fields := strings.Fields(line); len(fields) > 3 && fields[3] == listening {
				_, hex, _ := strings.Cut(fields[1], ":")
				if number, err := strconv.ParseUint(hex, 16, 16); err == nil {
					numbers = append(numbers, number)
				}
			}
		}
	}
	slices.Sort(numbers)
	for _, number := range slices.Compact(numbers) {
		ports = append(ports, strconv.FormatUint(number, 10))
	}
	return ports[:min(len(ports), maxPorts)]
}
