package main

import (
	"bytes"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"linco-tray/app/dev/testkit/platform"
)

var bigFile = sync.OnceValue(func() []byte {
	data := make([]byte, 45<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
})

func init() {
	register(scenario{name: "upload", title: "a 45 MiB attachment in, until the agent's answer", order: 60, runs: 3,
		metrics: []metric{{"time", "ms", 333, 1.5}, {"peak memory", "MiB", 44, 8}},
		run:     upload})

	register(scenario{name: "get", title: "a 45 MiB file out, until its last byte", order: 70, runs: 3,
		metrics: []metric{{"time", "ms", 140, 25}, {"peak memory", "MiB", 41, 25}},
		run:     get})
}

func upload(r *run) []float64 {
	r.start()
	turn := r.server.Say("chat", "Keep this.", platform.File{Name: "big.bin", MIME: "application/octet-stream", Data: bigFile()})
	r.expect(turn, "ok")
	saved := false
	r.check(filepath.WalkDir(r.home, func(path string, _ fs.DirEntry, _ error) error {
		if strings.HasSuffix(path, "big.bin") {
			data, _ := os.ReadFile(path)
			saved = bytes.Equal(data, bigFile())
		}
		return nil
	}))
	if !saved {
		r.Fatalf("the attachment was not saved whole")
	}
	return []float64{ms(turn.End().At.Sub(turn.Sent)), r.peakMemory()}
}

func get(r *run) []float64 {
	path := filepath.Join(r.project, "big.bin")
	r.write(path, bigFile())
	r.server.Reserve(3 * len(bigFile())) // linco-connect sends it twice, in base64
	r.start()
	r.server.Say("chat", "/cd "+r.project).End()
	turn := r.server.Command("chat", "/get "+path)
	turn.End()
	if reply := turn.Wait(); reply.File == nil || !bytes.Equal(reply.File.Data, bigFile()) {
		r.Fatalf("the file did not arrive whole: %.300q", reply.Text)
	}
	frames := turn.Frames("outbound_message")
	file := frames[slices.IndexFunc(frames, func(f platform.Frame) bool { return f.Has("mediaBase64") })]
	return []float64{ms(file.At.Sub(turn.Sent)), r.peakMemory()}
}
