package web

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"runtime"
	"strings"
	"testing"

	"linco-tray/app/dev/testkit/need"

	"golang.org/x/sys/unix"
)

func TestAnotherUserCannotUseALink(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can make another user's socket")
	}
	r := newRig(t, nil)
	link, address := r.server.URL(""), r.server.current().address.String()

	var conn net.Conn
	dialled := make(chan error)
	go func() {
		runtime.LockOSThread() // and never unlocked, so the thread ends with its user
		err := unix.Setfsuid(65534)
		if err == nil {
			conn, err = net.Dial("tcp", address)
		}
		dialled <- err
	}()
	need.Must(t, <-dialled)
	defer conn.Close()
	fmt.Fprintf(conn, "GET /%s HTTP/1.1\r\nHost: %s\r\n\r\n", strings.TrimPrefix(link, r.server.Address()), address)
	resp, err := http.ReadResponse(bufio.NewReader(conn), nil)
	need.Must(t, err)
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusForbidden || len(resp.Cookies()) > 0 {
		t.Errorf("another user got status %d and cookies %v", resp.StatusCode, resp.Cookies())
	}
	_, _ = io.Copy(io.Discard, resp.Body)
	fmt.Fprintf(conn, "POST /prove HTTP/1.1\r\nHost: %s\r\nOrigin: http://%[1]s\r\nContent-Length: 2\r\n\r\n{}", address)
	proof, err := http.ReadResponse(bufio.NewReader(conn), nil)
	need.Must(t, err)
	defer proof.Body.Close()
	need.Equal(t, proof.StatusCode, http.StatusBadRequest, "the status of another user's challenge")
	if cookie, _ := r.visit(link); cookie == "" {
		t.Error("the link no longer works for its owner")
	}
}
